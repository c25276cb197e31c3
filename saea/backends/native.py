"""How this system starts, watches and ends processes. The two modules offer the same names."""

import sys

if sys.platform == "win32":
    from saea.backends import windows as native
else:
    from saea.backends import posix as native

__all__ = ["native"]
