"""The data sets that can be opened by name."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import pooch
lazy import requests

from factorscope_data import folders, unfinished

GROUPLENS = "https://files.grouplens.org/datasets/movielens"
TERMS = (
    "MovieLens, by GroupLens Research (Harper and Konstan, 2015). For research and other non-commercial use, "
    "with credit; the full terms come with the data."
)


class DownloadError(Exception):
    """The message says what went wrong, and where to put an archive fetched by hand."""


@dataclass(frozen=True)
class Dataset:
    name: str
    about: str
    digest: str | None  # None for the demo, which comes with the package

    @property
    def path(self) -> Path:
        return folders.downloads() / f"{self.name}.zip" if self.digest else Path(__file__).with_name("demo")

    @property
    def url(self) -> str:
        return f"{os.environ.get('FACTORSCOPE_MIRROR', GROUPLENS).rstrip('/')}/{self.name}.zip"

    def fetch(self, progress: Callable[[float], object] | None = None) -> Path:
        """The data's path, after a download if this is the first time."""
        if self.digest is None or (self.path.is_file() and self._is_sound(self.path)):
            return self.path
        download = pooch.HTTPDownloader(progressbar=_Bar(progress) if progress else False, chunk_size=2**17, timeout=20)
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with unfinished.replacing(self.path) as partial:
                download(self.url, partial, None)
                if not self._is_sound(partial):
                    raise self._failure("what came does not match its checksum", changed=True)
        except requests.exceptions.SSLError as error:
            raise self._failure("the host's certificate is not valid") from error
        except requests.HTTPError as error:
            raise self._failure(f"the host answered {error}") from error
        except requests.RequestException as error:
            raise self._failure("the host is down or out of reach, or the connection broke") from error
        except OSError as error:
            raise self._failure(f"it cannot be stored ({error.strerror})") from error
        return self.path

    def _is_sound(self, path: Path) -> bool:
        algorithm, _, digest = str(self.digest).rpartition(":")
        with suppress(OSError), path.open("rb") as file:
            return hashlib.file_digest(file, algorithm or "sha256").hexdigest() == digest
        return False

    def _failure(self, cause: str, changed: bool = False) -> DownloadError:
        """Under a name, only the published archive opens. One that has changed since must be opened as a file."""
        advice = f"Try again later, or fetch {self.url} by hand and save it as {self.path}."
        if changed:
            advice = f"GroupLens may have changed it. Fetch {self.url} by hand, and open that file by its path: "
            advice += f"factorscope ./{self.path.name}"
        elif self.path.is_file():
            advice = f"The copy here does not match its checksum. If you trust it, open it by its path: {self.path}"
        return DownloadError(f"Could not download {self.name}: {cause}. {advice}")


@dataclass
class _Bar:
    """The progress bar that pooch expects."""

    report: Callable[[float], object]
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.report(min(self.done / self.total, 1) if self.total else 0)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.report(1)


_ALL = (
    Dataset("demo", "100,004 ratings: MovieLens small, 2016", None),
    Dataset(
        "ml-latest-small", "100,836 ratings, 2018", "696d65a3dfceac7c45750ad32df2c259311949efec81f0f144fdfb91ebc9e436"
    ),
    Dataset("ml-100k", "100,000 ratings, 1998", "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229"),
    Dataset("ml-1m", "1 million ratings, 2003", "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"),
    Dataset("ml-10m", "10 million ratings, 2009", "md5:ce571fd55effeba0271552578f2648bd"),
    Dataset("ml-20m", "20 million ratings, 2015", "96f243c338a8665f6bcc89c53edf6ee39162a846940de6b7c8c48aeada765ff3"),
    Dataset("ml-25m", "25 million ratings, 2019", "8b21cfb7eb1706b4ec0aac894368d90acf26ebdfb6aced3ebd4ad5bd1eb9c6aa"),
    Dataset("ml-32m", "32 million ratings, 2024", "md5:d472be332d4daa821edc399621853b57"),
)
DATASETS = {dataset.name: dataset for dataset in _ALL}
