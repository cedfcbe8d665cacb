"""The errors that users see, each with its exit status."""


class OutsampleError(Exception):
    """A failure that one message explains."""

    exit_status = 2


class InputError(OutsampleError):
    """A file, key or model that the user has to mend."""


class LeakError(OutsampleError):
    """Something used bars that had not closed yet."""

    exit_status = 1
