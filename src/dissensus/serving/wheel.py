"""A model's code as a wheel, so that it never installs a package of the same name from an index."""

import base64
import hashlib
import io
import zipfile
from functools import cache

from dissensus.version import VERSION, code_digest, package_files


@cache
def build_wheel(plug_ins: frozenset[tuple[str, bytes]] = frozenset()) -> tuple[str, bytes]:
    """The file's name and content: this package, and the files of other families.

    It declares no dependencies: a model lists the few that its own family needs.
    """
    files, version = dict(package_files()), f"{VERSION}+g{code_digest()}"
    if others := dict(sorted(plug_ins)):
        files |= others
        version += f".p{hashlib.sha256(b''.join(others.values())).hexdigest()[:8]}"
    info = f"dissensus-{version}.dist-info"
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: dissensus\nVersion: {version}\n".encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: dissensus\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = [f"{name},sha256={_hash(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return f"dissensus-{version}-py3-none-any.whl", buffer.getvalue()


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
