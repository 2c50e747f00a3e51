import io
import zipfile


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
