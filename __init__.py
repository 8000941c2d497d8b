"""A terminal profiler for MySQL, Percona Server and MariaDB boxes.

The public interface is the command line and the formats that it writes. Every subpackage is private.
"""

__all__ = ["__version__"]
__version__ = "0.1.0"
