"""The messages of cuboid.proto, built from the descriptor that `tools.python_protocol` compiles.

protoc's own Python refuses runtimes that are older than itself, and registers its names for the
whole process. A descriptor in a pool of its own does neither.
"""

from importlib import resources

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_COMPILED = resources.files("cuboiddb").joinpath("_proto.binpb").read_bytes()
[_FILE] = descriptor_pb2.FileDescriptorSet.FromString(_COMPILED).file
DESCRIPTOR = descriptor_pool.DescriptorPool().AddSerializedFile(_FILE.SerializeToString())

for _name, _message in DESCRIPTOR.message_types_by_name.items():
    globals()[_name] = message_factory.GetMessageClass(_message)
for _enum in DESCRIPTOR.enum_types_by_name.values():
    globals().update({value.name: value.number for value in _enum.values})
