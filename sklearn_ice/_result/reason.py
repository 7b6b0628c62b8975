"""Why something was left out or could not be done."""

from dataclasses import dataclass

from sklearn_ice._result.part import Part


@dataclass(frozen=True)
class Reason(Part):
    """Code tests the `code`. A page shows the `text`, and a programmer also gets the `cure`."""

    code: str
    text: str  # a clause, such as "it is constant"
    cure: str = ""  # an imperative clause, such as "pass custom_values"

    def __str__(self) -> str:
        return f"{self.text}; {self.cure}" if self.cure else self.text

    @property
    def advice(self) -> str:
        """The cure as a sentence."""
        return f"{self.cure[0].upper()}{self.cure[1:]}." if self.cure else ""
