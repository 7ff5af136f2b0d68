"""A quick way in for the commonest calls, whose arithmetic can cost less than a `Call` does.

A shortcut takes plain NumPy arrays that lie apart, Python numbers and capital flags. For anything
else, errors included, it does nothing and answers NotImplemented, and the routine itself runs.
"""
