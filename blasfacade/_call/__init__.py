"""One call, from its arguments to its jobs. Nothing here names a back end or a vendor."""
