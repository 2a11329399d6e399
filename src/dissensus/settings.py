"""The base of every block of settings, and one wording for their errors."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from dissensus.errors import InputError, unknown


class Settings(BaseModel):
    # YAML reads the label 1 as a number, while labels, ids and column names are text.
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                raise ValueError(unknown("key", str(key), known))
        return given

    @classmethod
    def parse(cls, given: Any, where: str) -> Self:
        """Validate `given`; an error names `where`, the key, what is allowed and what was given."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(part) for part in first["loc"])
            cause = first["msg"].removeprefix("Value error, ")
            if first["type"] == "missing":
                cause = "this key is required. Add it."
            elif first["type"] != "value_error":
                cause = f"{cause}; got {first['input']!r:.80}."
            raise InputError(": ".join(filter(None, [where, place, cause]))) from None


def spell_boolean(label: object) -> object:
    """YAML reads the label `true` as a boolean."""
    return str(label).lower() if isinstance(label, bool) else label
