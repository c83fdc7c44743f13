"""What can happen to a file."""


def flip(path, at=None):
    content = bytearray(path.read_bytes())
    if content:
        content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)


HARMS = {
    "flip": flip,
    "cut_the_end": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "empty": lambda path: path.write_bytes(b""),
    "delete": lambda path: path.unlink(),
}
