# after numpy.dtypes in numpy 1.25 to 2
# Compiled code calls this for each class.
_host.unknown(_add_dtype_helper)
