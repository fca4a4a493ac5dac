"""Parse YAML that anyone may have written, in bounded time."""

from dataclasses import dataclass
from typing import Any, Literal

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.scanner import Scanner

# The scanner's time grows with the square of the depth.
MAX_DEPTH = 20
# Reading this many characters takes about as long as reading one token.
CHARACTERS_PER_TOKEN = 50


@dataclass
class YamlReader:
    """Reads any number of texts, until it has spent `tokens` on them. The parser is slow."""

    tokens: int
    # `base` keeps every scalar a string.
    loader: Literal["base", "safe"] = "safe"

    def load(self, text: str) -> Any:
        """Raises ValueError with the cause."""
        spend = self._spend
        spend(len(text) // CHARACTERS_PER_TOKEN)

        class BoundedScanner(Scanner):
            def fetch_more_tokens(self) -> Any:
                spend(1)
                if self.flow_level + len(self.indents) > MAX_DEPTH:
                    raise ValueError("it is nested too deeply")
                return super().fetch_more_tokens()

            def fetch_alias(self) -> None:
                raise ValueError("YAML aliases are not read; write the value out")

        yaml = YAML(typ=self.loader, pure=True)
        yaml.Scanner = BoundedScanner
        try:
            return yaml.load(text)
        except MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise ValueError(f"invalid YAML{line}: {error.problem}") from None
        except (YAMLError, TypeError, OverflowError, AssertionError, LookupError) as error:
            raise ValueError(f"invalid YAML: {error}") from None

    def _spend(self, tokens: int) -> None:
        self.tokens -= tokens
        if self.tokens < 0:
            raise ValueError("there is too much YAML to read")
