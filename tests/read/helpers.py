import io
import zipfile

import pytest

from factorscope.errors import AmbiguousDataError


def rows(ratings):
    """(user, item, rating) for each row, and its time in seconds where there is one."""
    frame = ratings.to_frame()
    if ratings.events.times is not None:
        frame["time"] = ratings.cells.times
    return list(frame.itertuples(index=False, name=None))


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def table(header, *columns):
    """CSV text, with no header for None."""
    lines = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    return "".join(f"{line}\n" for line in ([header] if header else []) + lines)


def answers(read, content, **options):
    """What each answer to the question about a file gives, by its command line."""
    with pytest.raises(AmbiguousDataError) as asked:
        read(content, **options)
    assert all(answer.command_line in str(asked.value) for answer in asked.value.answers)
    return {answer.command_line: options | answer.options for answer in asked.value.answers}
