"""What every public model shares: camelCase on the wire, and no unknown field."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        hide_input_in_errors=True,
        defer_build=True,
    )


class Tolerant(Model):
    """For what another release may have written: a field that this one does not know is passed over."""

    model_config = ConfigDict(extra="ignore")
