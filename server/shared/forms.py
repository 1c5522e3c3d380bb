"""A form: the values in use, and what has been refused."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mesa_learners import ParameterError
from server.shared.fields import Field
from server.shared.widgets import PageState, Scene, command
from server.shared.wording import as_text, explain, label_of

MAX_FILE_BYTES = 2**20


@dataclass(frozen=True)
class Upload:
    """A file from the browser. The pages never read a path that was typed."""

    name: str
    contents: bytes

    def __str__(self) -> str:
        return self.name

    def save_in(self, folder: Path) -> Path:
        """Write the file into a folder, and return its path."""
        (path := folder / Path(self.name).name).write_bytes(self.contents)
        return path


Entry = str | Upload
"""What is in a field. No text stands for the default."""


class Form:
    """Fields that show the values in use.

    An entry that is refused stays on show, marked as such, until it is corrected or the user
    goes on to change something else.

    Args:
        fields: The fields, by name.
        first: The names of those in plain view. The rest are folded away.
        use: Puts the values that are set to use, and returns those that it has settled on for
            all fields. It raises an exception to refuse them.

    Attributes:
        entries: What the user has set, and `use` has taken.
        settings: The text of every value in use.
        problems: A message for each bad field, and under "" for the form as a whole.
    """

    def __init__(
        self,
        fields: dict[str, Field],
        first: Iterable[str],
        use: Callable[[dict[str, Any]], Mapping[str, Any]],
    ) -> None:
        self.fields, self._use = fields, use
        self._first = [name for name in dict.fromkeys(first) if name in fields]
        self.entries: dict[str, Entry] = {}
        self.settings = {name: field.default for name, field in fields.items()}
        self.problems: dict[str, str] = {}
        self._refused: dict[str, Entry] = {}
        self._files: dict[str, dict[str, Upload]] = {name: {} for name in fields}
        self._note = ""

    def begin(self, entries: Mapping[str, Entry]) -> None:
        """Put the first values to use, or raise `ValueError`."""
        if not self.fill_all(entries):
            raise ValueError(_in_a_line(self.problems))

    def fill(self, name: str, entry: Entry) -> None:
        """Take one field's entry, and use it if it is valid."""
        if isinstance(entry, str):
            entry = self._files[name].get(entry, entry.strip())
        change = dict.fromkeys(self.fields[name].overridden_by, "") | {name: entry}
        refused, problems = self._refused, self.problems
        # A value may be valid only with another, such as a maze file with its start.
        is_correction = name in problems or name in refused
        if self._try(refused | change) or is_correction or not refused:
            return
        self._try(change)
        undone = ", ".join(label_of(each) for each in refused if each not in change)
        self._note = f"The change to {undone} was left out ({_in_a_line(problems)})." * bool(undone)

    def fill_all(self, entries: Mapping[str, Entry]) -> bool:
        """Set these fields and unset the rest. Say whether the values were taken."""
        return self._try(dict.fromkeys(self.entries, "") | dict(entries))

    def drop_refused(self) -> None:
        """Show the values in use in every field again."""
        self._refused, self.problems, self._note = {}, {}, ""

    def scene(self) -> Scene:
        """Return the form to draw."""
        fields = {name: self._field_scene(field) for name, field in self.fields.items()}
        return {
            "fields": [fields.pop(name) for name in self._first],
            "more": list(fields.values()),
            "problem": self.problems.get("", ""),
            "note": self._note,
            "most_bytes": MAX_FILE_BYTES,
        }

    def _try(self, change: dict[str, Entry]) -> bool:
        entries = {name: entry for name, entry in (self.entries | change).items() if entry}
        self.drop_refused()
        try:
            settled = self._use(self._values(entries))
        except ParameterError as error:
            for name, problem in error.problems.items():
                if name in self.fields:
                    self.problems[name] = self._labelled(problem)
                else:
                    self.problems[""] = f"{name}: {problem}"
        except Exception as error:  # A plugin's code can raise anything.
            self.problems[""] = explain(error)
        if self.problems:
            self._refused = {n: e for n, e in change.items() if e != self.entries.get(n, "")}
            return False
        files = {name: entry for name, entry in entries.items() if isinstance(entry, Upload)}
        for name, file in files.items():
            self._files[name][file.name] = file
        shown = {**settled, **files}
        self.entries, self.settings = entries, {name: as_text(shown[name]) for name in self.fields}
        return True

    def _values(self, entries: Mapping[str, Entry]) -> dict[str, Any]:
        values = {}
        for name, entry in entries.items():
            field = self.fields[name]
            if isinstance(entry, Upload):
                if len(entry.contents) > MAX_FILE_BYTES:
                    problem = f"this page takes a file of at most {MAX_FILE_BYTES >> 20} MiB"
                    raise ParameterError({name: problem})
            elif field.file_kind and entry not in field.choices:
                raise ParameterError({name: f"should be a choice or a loaded file; got {entry!r}"})
            values[name] = field.parse(entry) if isinstance(entry, str) else entry
        return values

    def _labelled(self, text: str) -> str:
        """Call parameters by the names on the screen, except within the user's quoted text."""
        return re.sub(
            r"'[^']*'|\w+",
            lambda word: label_of(word[0]) if word[0] in self.fields else word[0],
            text,
        )

    def _field_scene(self, field: Field) -> Scene:
        name, is_refused = field.name, field.name in self._refused
        text = str(self._refused.get(name, self.settings[name]))
        choices = field.choices | dict.fromkeys(self._files[name], "")
        if choices and not field.other:
            choices.setdefault(text, "")
        return {
            "name": name,
            "label": label_of(name),
            "help": self._labelled(field.help),
            "text": text,
            "choices": [{"value": value, "help": help} for value, help in choices.items()],
            "other": field.other,
            "placeholder": field.placeholder,
            "file_kind": field.file_kind,
            "problem": self.problems.get(name, ""),
            "kept": (self.settings[name] or field.placeholder or "none") if is_refused else "",
        }


class FormState(PageState):
    """The state behind a page with a form."""

    form: Form

    @command
    def fill(self, name: str, text: str) -> None:
        """Take a field's text."""
        self.form.fill(name, text)
        self.form_changed()

    @command
    def load(self, name: str, file_name: str, contents_in_base64: str) -> None:
        """Take a file for a field."""
        # A file that is called "sutton" is still that file.
        file_name += " (file)" * (file_name in self.form.fields[name].choices)
        self.form.fill(name, Upload(file_name, base64.b64decode(contents_in_base64)))
        self.form_changed()

    def form_changed(self) -> None:
        """Take note that the user has filled in a field."""


def _in_a_line(problems: dict[str, str]) -> str:
    return "; ".join(
        f"{label_of(name)}: {text}" if name else text for name, text in problems.items()
    )
