"""Whose array is it? Each library describes its arrays, allocates, and names its stream."""
