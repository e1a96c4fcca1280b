"""`python -m helpers` is a released way to type `clinic`."""

from helpers._released import main

raise SystemExit(main())
