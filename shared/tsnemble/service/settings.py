"""What an operator can set. Each field is read from TSNEMBLE_<ITS NAME>."""

from typing import Any, Self

import joblib
from pydantic import ByteSize, Field, PositiveInt, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from tsnemble.errors import InputError
from tsnemble.machine import memory_bytes
from tsnemble.readers.options import Limits

_GIB = 2**30


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TSNEMBLE_", env_ignore_empty=True, frozen=True)

    store: str = "tsnemble-store"
    broker_url: SecretStr | None = None
    token: SecretStr | None = None

    n_jobs: PositiveInt = Field(default_factory=joblib.cpu_count)
    concurrency: PositiveInt | None = None
    large_tasks: bool = True
    lease_seconds: float = Field(6.0, ge=0.5)
    max_attempts: PositiveInt = 6

    max_upload_bytes: ByteSize = ByteSize(8 * _GIB)
    max_unpacked_bytes: ByteSize = Field(default_factory=lambda: ByteSize(memory_bytes() // 2))
    max_read_seconds: float = Field(900, gt=0)
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 2_000_000
    max_repeats: PositiveInt = 1_000
    max_iter: PositiveInt = 1_000_000
    max_matrix_bytes: ByteSize = ByteSize(20 * _GIB)
    max_memory_bytes: ByteSize = Field(default_factory=lambda: ByteSize(memory_bytes()))
    max_queued_jobs: PositiveInt = 1_000

    @field_validator("token", mode="before")
    @classmethod
    def _trimmed(cls, token: object) -> object:
        """HTTP drops the spaces and the line's end that a file may leave around it."""
        return (token.strip() or None) if isinstance(token, str) else token

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Read the environment. An override that is None does not count."""
        try:
            return cls(**{name: value for name, value in overrides.items() if value is not None})
        except ValidationError as error:
            first = error.errors()[0]
            variable = f"TSNEMBLE_{first['loc'][0]}".upper()
            raise InputError(f"{variable} is {first['input']!r}. {first['msg']}.") from None

    @property
    def slots(self) -> int:
        """How many tasks run at once, apart from the slot for small ones."""
        return self.concurrency or self.n_jobs

    @property
    def beat_seconds(self) -> float:
        """How often a lease is renewed. The store is swept twice as often."""
        return min(1, self.lease_seconds / 4)

    @property
    def file_limits(self) -> Limits:
        return Limits(
            max_bytes=self.max_unpacked_bytes, max_rows=self.max_rows, max_columns=self.max_columns
        )
