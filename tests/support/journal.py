"""Writes a journal file that libsystemd reads, by systemd's "Journal File Format"."""
import struct
import uuid

HEADER = struct.Struct("<8sIIB7x16s16s16s16s15Q")
OBJECT_HEADER = struct.Struct("<B7xQ")
DATA, ENTRY, DATA_HASH_TABLE, FIELD_HASH_TABLE, ENTRY_ARRAY = 1, 3, 4, 5, 6
KEYED_HASH, OFFLINE = 4, 0
WORD = 2**64 - 1


def siphash24(key, data):
    k0, k1 = struct.unpack("<2Q", key)
    v = [k ^ constant for k, constant in
         zip((k0, k1, k0, k1), struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes"))]

    def mix(rounds):
        for a, b, shift, spin in ((0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0),
                                  (2, 1, 17, 32)) * rounds:
            total = (v[a] + v[b]) & WORD
            v[b] = (v[b] << shift | v[b] >> 64 - shift) & WORD ^ total
            v[a] = (total << spin | total >> 64 - spin) & WORD

    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for word, in struct.iter_unpack("<Q", padded):
        v[3] ^= word
        mix(2)
        v[0] ^= word
    v[2] ^= 0xff
    mix(4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def write(path, boot_id, entries):
    """An entry is (realtime, monotonic, [b"FIELD=value"...]). Each hash table has one chain."""
    file_id = uuid.uuid4().bytes
    image = bytearray(HEADER.size)
    objects = []

    def add(kind, body):
        objects.append(len(image))
        image.extend(OBJECT_HEADER.pack(kind, OBJECT_HEADER.size + len(body)) + body)
        image.extend(bytes(-len(image) % 8))
        return objects[-1]

    def fill(offset, body):
        start = offset + OBJECT_HEADER.size
        image[start:start + len(body)] = body

    users = {field: [] for _, _, fields in entries for field in fields}
    hashes = {field: siphash24(file_id, field) for field in users}
    data = {field: add(DATA, bytes(48) + field) for field in users}
    entry_offsets = []
    for number, (realtime, monotonic, fields) in enumerate(entries, 1):
        items, xor_hash = b"", 0
        for field in fields:
            items += words(data[field], hashes[field])
            xor_hash ^= hashes[field]
        entry_offsets.append(
            add(ENTRY, words(number, realtime, monotonic) + boot_id + words(xor_hash) + items))
        for field in fields:
            users[field].append(entry_offsets[-1])

    chain = list(data.values())
    for (field, (first, *rest)), following in zip(users.items(), chain[1:] + [0]):
        array = add(ENTRY_ARRAY, words(0, *rest)) if rest else 0
        fill(data[field], words(hashes[field], following, 0, first, array, 1 + len(rest)))
    data_table = add(DATA_HASH_TABLE, words(chain[0], chain[-1])) + OBJECT_HEADER.size
    field_table = add(FIELD_HASH_TABLE, words(0, 0)) + OBJECT_HEADER.size
    entry_array = add(ENTRY_ARRAY, words(0, *entry_offsets))

    HEADER.pack_into(image, 0, b"LPKSHHRH", 0, KEYED_HASH, OFFLINE, file_id, boot_id, boot_id,
                     file_id, HEADER.size, len(image) - HEADER.size, data_table, 16, field_table,
                     16, objects[-1], len(objects), len(entries), len(entries), 1, entry_array,
                     entries[0][0], *entries[-1][:2])
    path.write_bytes(image)
