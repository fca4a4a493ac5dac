"""Django's SQLite backend, with writers that queue instead of polling.

SQLite has one writer at a time. The others sleep and retry, for up to 100 ms a try, so a busy
importer can starve them until they fail with "database is locked". Here a transaction first waits
on a file lock, which the kernel hands on the moment it is free, across threads and processes.
"""

from pathlib import Path
from typing import IO, Any

from django.core.files import locks
from django.db.backends.sqlite3 import base


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        # Skips Django's regular expression, which costs as much as a short query.
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    write_lock: IO[bytes] | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.is_in_memory_db():
            self.write_lock = Path(f"{self.settings_dict['NAME']}-turn").open("ab")  # noqa: SIM115
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Cursor:
        cursor: Cursor = self.connection.cursor(factory=Cursor)
        return cursor

    def _start_transaction_under_autocommit(self) -> None:
        if self.write_lock:
            locks.lock(self.write_lock, locks.LOCK_EX)
        try:
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
        except BaseException:
            self._release_write_lock()
            raise

    def _set_autocommit(self, autocommit: bool) -> None:
        # `atomic` ends here, after its commit or rollback and before the `on_commit` hooks.
        super()._set_autocommit(autocommit)  # type: ignore[misc]
        self._release_write_lock()

    def _close(self) -> None:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            if self.write_lock:
                self.write_lock.close()
                self.write_lock = None

    def _release_write_lock(self) -> None:
        if self.write_lock:
            locks.unlock(self.write_lock)
