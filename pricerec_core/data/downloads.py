"""Finding a data set's files, and fetching those that may be downloaded."""

from pathlib import Path
from typing import NamedTuple

lazy import pooch

from pricerec_core.errors import InputError, require
from pricerec_core.storage import data_folder


class Remote(NamedTuple):
    name: str
    url: str
    sha256: str

    def fetch(self) -> Path:
        """The file in the data folder, downloaded if it is not there, and checked either way."""
        path = data_folder() / self.name
        if path.exists():
            # Left to pooch, a file that differs would be overwritten.
            require(pooch.file_hash(str(path)) == self.sha256, f"{path} is not the file at {self.url}. Move it away.")
            return path
        try:
            return Path(pooch.retrieve(self.url, self.sha256, path.name, path.parent))
        except (OSError, ValueError) as error:
            raise InputError(f"Could not get {self.url}. Download it and save it as {path}. ({error})") from error
