"""The exceptions that colorquant raises."""


class ColorquantError(Exception):
    """Bad input, or a result that cannot be written. The message is one line that names the cause."""


class UsageError(ColorquantError):
    """An option has a wrong value or contradicts another."""
