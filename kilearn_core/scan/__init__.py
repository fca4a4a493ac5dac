"""The content scan: what in an agent's text a person should look at before others obey it.

It explains and raises risk. A text with no findings is not thereby safe.
"""

from kilearn_core.scan.findings import Finding, ScanRule
from kilearn_core.scan.scanner import scan_files, scan_text

__all__ = ["Finding", "ScanRule", "scan_files", "scan_text"]
