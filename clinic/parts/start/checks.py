"""The check for lesson 00."""

import numpy as np

from clinic.exercises.calls import call
from clinic.exercises.checking import Answer, exercise


@exercise("00_start_here")
def majority_share(answer: Answer) -> None:
    for labels in ([4, 7, 7], [2], [9, 0, 0, 0, 5], [3, 1, 3, 1], [8, 8, 8, 1, 1, 2, 8, 1]):
        commonest, size = max(labels, key=labels.count), len(labels)
        most, of_largest = labels.count(commonest), labels.count(max(labels))
        mistakes = {
            "That is a count. Divide it by the number of labels.": most,
            "That is a percentage. Return a share between 0 and 1.": 100 * most / size,
            "That is the commonest label itself. Return its share.": commonest,
            "That would be right only if all labels were equally common.": 1 / len(set(labels)),
            "That is the share of the largest label, not of the commonest.": of_largest / size,
        }
        call(answer, labels=np.array(labels)).expect(most / size, mistakes)
