"""The output folder: which files are ours to replace, and which are the user's work."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from endotrace.batch import receipts
from endotrace.batch.receipts import Receipt, read_receipt, receipt_path
from endotrace.errors import InputError
from endotrace.io import store
from endotrace.outputs.clip import ClipFiles, clip_files

ASIDE = Path(receipts.FOLDER, "earlier")


@dataclass(frozen=True)
class ClipOutputs:
    """One id's files in a folder."""

    folder: Path
    id: str

    @property
    def files(self) -> ClipFiles:
        return clip_files(self.folder, self.id)

    @property
    def receipt_file(self) -> Path:
        return receipt_path(self.folder, self.id)

    def receipt(self) -> Receipt | None:
        return read_receipt(self.receipt_file)

    def has_mask(self) -> bool:
        """In place, or set aside."""
        return self.files.mask.exists() or (self.folder / ASIDE / self.files.mask.name).exists()

    def checked_receipt(self) -> Receipt | None:
        """Raise InputError if nothing vouches for a file that is there."""
        receipt = self.receipt()
        # An empty receipt is that of a run that was killed among these files.
        if receipt or (self.receipt_file.exists() and not self.receipt_file.stat().st_size):
            return receipt
        if found := next((path for path in self.files if path.exists()), None):
            raise not_ours(found)
        return None

    def edited(self, receipt: Receipt | None) -> dict[Path, str]:
        """The mask and contours, if changed since they were written, with their first checksums."""
        written = receipt.checksums if receipt else {}
        return {
            path: written[path.name]
            for path in (self.files.mask, self.files.contours)
            if path.name in written and path.is_file() and path.stat().st_size
            if receipts.checksum(path) != written[path.name]
        }

    def clear(self) -> None:
        """Remove all but what was edited, and leave a receipt that claims whatever comes next."""
        receipt = self.receipt()
        edited = self.edited(receipt)
        for path in set(self.files) - set(edited):
            path.unlink(missing_ok=True)
        if receipt and edited:
            checksums = {path.name: checksum for path, checksum in edited.items()}
            store.save(replace(receipt, recipe="", checksums=checksums), self.receipt_file)
        else:
            self.receipt_file.parent.mkdir(parents=True, exist_ok=True)
            self.receipt_file.write_bytes(b"")

    def set_aside(self) -> bool:
        """Whether there were files to move out of sight. A corrected mask keeps them in place."""
        if self.files.mask in self.edited(self.receipt()):
            return False
        return _move(self.files, self.folder / ASIDE)

    def bring_back(self) -> None:
        absent = (path for path in self.files if not path.exists())
        _move((self.folder / ASIDE / path.name for path in absent), self.folder)


def finished_clips(folder: Path) -> Iterator[tuple[ClipOutputs, Receipt]]:
    for path in sorted((folder / receipts.FOLDER).glob("[!.]*.h5")):
        outputs = ClipOutputs(folder, path.stem)
        if outputs.files.mask.is_file() and (receipt := outputs.receipt()):
            yield outputs, receipt


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path}: `endotrace segment` has no record of making this file and will not replace it; "
        "choose another --out"
    )


def _move(paths: Iterable[Path], folder: Path) -> bool:
    present = [path for path in paths if path.exists()]
    for path in present:
        folder.mkdir(exist_ok=True)
        path.replace(folder / path.name)
    return bool(present)
