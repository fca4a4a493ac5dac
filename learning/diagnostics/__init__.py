"""What did a tool's output find? Pure functions, with no database and no model."""

from learning.diagnostics.calls import NO_CALL, CallContext
from learning.diagnostics.finding import Diagnostic, find_diagnostics
from learning.diagnostics.shapes import Kind

__all__ = ["NO_CALL", "CallContext", "Diagnostic", "Kind", "find_diagnostics"]
