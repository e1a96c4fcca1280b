"""What does `FedAvg`'s arithmetic: NumPy for stacks of dense layers, TensorFlow for the rest.

Both return *totals*: the sum of the losses, the right answers, and the targets that were counted.
"""
