"""Writes MAT files of version 7.3, after the HDF5 File Format Specification 3.0. Checksums are left at zero."""

import struct

import numpy as np

_UNDEFINED = 2**64 - 1
_DOUBLE = struct.pack("<4BI2H4BI", 0x11, 0x20, 63, 0, 8, 0, 64, 52, 11, 0, 52, 1023)
_UINT16 = struct.pack("<4BI2H", 0x10, 0, 0, 0, 2, 0, 16)
_COMPLEX = struct.pack("<4BI", 0x16, 2, 0, 0, 16) + b"".join(
    struct.pack("<8sI28x", name, offset) + _DOUBLE for name, offset in ((b"real", 0), (b"imag", 8))
)


def mat_7_3(**variables):
    """A dict is a struct, a string is a char array, and a tuple of (class, array) states its own class."""
    body = bytearray(48)

    def put(data):
        body.extend(data)
        return len(body) - len(data)

    def header(*messages):
        block = b"".join(struct.pack("<BHB", kind, len(data), 0) + data for kind, data in messages)
        return put(b"OHDR" + struct.pack("<2BI", 2, 2, len(block)) + block + bytes(4))

    def write(value):
        if isinstance(value, dict):
            links = [struct.pack(f"<3B{len(k)}sQ", 1, 0, len(k), k.encode(), write(v)) for k, v in value.items()]
            return header(_class("struct"), *((6, link) for link in links))
        if isinstance(value, str):
            kind, array, datatype = "char", np.array([[*map(ord, value)]], "<u2").T, _UINT16
        else:
            kind, value = value if isinstance(value, tuple) else ("double", value)
            array = np.atleast_2d(value).T * 1.0
            datatype = _COMPLEX if np.iscomplexobj(array) else _DOUBLE
        layout = struct.pack("<2B2Q", 3, 1, put(array.tobytes()), array.nbytes)
        return header((1, _space(array.shape)), (3, datatype), (5, bytes([2, 2, 0, 0])), (8, layout), _class(kind))

    root = write(variables)
    body[:48] = b"\x89HDF\r\n\x1a\n" + struct.pack("<4B4QI", 2, 8, 8, 0, 512, _UNDEFINED, 512 + len(body), root, 0)
    return (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM").ljust(512, b"\0") + body


def _space(shape):
    return struct.pack(f"<2B6x{len(shape)}Q", 1, len(shape), *shape)


def _class(name):
    parts = b"MATLAB_class\0", struct.pack("<4BI", 0x13, 0, 0, 0, len(name)), _space(())
    return 12, struct.pack("<2B3HB", 3, 0, *map(len, parts), 0) + b"".join(parts) + name.encode()
