#include "kernel/store/gpt.h"

#include "cfgformat/reader.h"
#include "kernel/store/crc32.h"
#include "kernel/store/disk_io.h"

#define SIGNATURE "EFI PART"

enum {
    SECTOR = 512,

    /* 5.3.2 and 5.3.3 */
    REVISION = 0x10000,
    HEADER_SIZE = 92,
    HEADER_CRC_OFFSET = 16,
    ENTRY_SIZE = 128,
    ARRAY_SECTORS = GPT_ENTRIES * ENTRY_SIZE / SECTOR,
    PRIMARY_SECTOR = 1,
    PRIMARY_ARRAY_SECTOR = 2,
    CHUNK_ENTRIES = 32,

    /* 5.2.3 */
    MBR_RECORDS_OFFSET = 446,
    MBR_RECORD_SIZE = 16,
    MBR_RECORDS = 4,
    MBR_TYPE = 4,
    MBR_SIGNATURE = 0xaa55,
    TYPE_PROTECTIVE = 0xee
};

/* So that any sector's offset fits in 63 bits. */
#define MAX_SECTOR (INT64_MAX / SECTOR - 1)

/* All in sectors. */
struct header {
    uint64_t own;
    uint64_t other;
    uint64_t first_usable;
    uint64_t last_usable;
    uint8_t guid[GUID_SIZE];
    uint64_t array;
    uint32_t array_crc;
};

static uint64_t last_sector(const struct disk *disk)
{
    return disk->geometry.size / SECTOR - 1;
}

static bool parse_header(uint8_t sector[SECTOR], struct header *out)
{
    struct reader in = reader_of(bytes_at(sector, SECTOR));
    reader_require(&in, read_if(&in, BYTES(SIGNATURE)));
    read_le32(&in); /* revision */
    uint32_t size = read_le32(&in);
    uint32_t crc = read_le32(&in);
    read_le32(&in); /* reserved */
    out->own = read_le64(&in);
    out->other = read_le64(&in);
    out->first_usable = read_le64(&in);
    out->last_usable = read_le64(&in);
    bytes_copy(out->guid, read_bytes(&in, GUID_SIZE));
    out->array = read_le64(&in);
    reader_require(&in, read_le32(&in) == GPT_ENTRIES);
    reader_require(&in, read_le32(&in) == ENTRY_SIZE);
    out->array_crc = read_le32(&in);
    reader_require(&in, size >= HEADER_SIZE && size <= SECTOR);
    reader_require(&in, out->first_usable >= PRIMARY_ARRAY_SECTOR + ARRAY_SECTORS &&
                            out->first_usable <= out->last_usable &&
                            out->last_usable <= MAX_SECTOR);
    store_le(sector + HEADER_CRC_OFFSET, 4, 0);
    return reader_ok(&in) && crc32_ieee(0, bytes_at(sector, size)) == crc;
}

static bool parse_entry(struct reader *in, const struct header *header, struct gpt_partition *out)
{
    bytes_copy(out->type, read_bytes(in, GUID_SIZE));
    bytes_copy(out->guid, read_bytes(in, GUID_SIZE));
    uint64_t first = read_le64(in);
    uint64_t last = read_le64(in);
    out->attributes = read_le64(in);
    bytes_copy(out->name, read_bytes(in, GPT_NAME_SIZE));
    if (bytes_are_zero(BYTES_OF(out->type))) {
        *out = (struct gpt_partition){0};
        return true;
    }
    out->offset = first * SECTOR;
    out->size = (last - first + 1) * SECTOR;
    return header->first_usable <= first && first <= last && last <= header->last_usable;
}

static bool has_overlap(const struct gpt *table)
{
    for (const struct gpt_partition *a = table->partitions; a < table->partitions + GPT_ENTRIES;
         a++) {
        for (const struct gpt_partition *b = table->partitions; a->size > 0 && b < a; b++) {
            if (a->offset < b->offset + b->size && b->offset < a->offset + a->size) {
                return true;
            }
        }
    }
    return false;
}

/* Without `out` it only checks. `header->other` is 0 unless at least the header is valid. */
static enum gpt_outcome read_copy(struct disk *disk, uint64_t at, struct header *header,
                                  struct gpt *out)
{
    uint8_t chunk[CHUNK_ENTRIES * ENTRY_SIZE];
    *header = (struct header){0};
    if (at == 0 || at > last_sector(disk)) {
        return GPT_NONE;
    }
    if (!disk->read(disk, at * SECTOR, (struct buffer){chunk, SECTOR})) {
        return GPT_DISK_FAILED;
    }
    if (!parse_header(chunk, header) || header->own != at ||
        header->array > last_sector(disk) - ARRAY_SECTORS) {
        header->other = 0;
        return GPT_NONE;
    }
    uint32_t crc = 0;
    bool valid = true;
    for (size_t first = 0; first < GPT_ENTRIES; first += CHUNK_ENTRIES) {
        if (!disk->read(disk, header->array * SECTOR + first * ENTRY_SIZE, BUFFER_OF(chunk))) {
            return GPT_DISK_FAILED;
        }
        crc = crc32_ieee(crc, BYTES_OF(chunk));
        struct reader in = reader_of(BYTES_OF(chunk));
        for (size_t i = first; reader_more(&in); i++) {
            struct gpt_partition unkept;
            valid &= parse_entry(&in, header, out != NULL ? &out->partitions[i] : &unkept);
        }
    }
    valid = valid && crc == header->array_crc && (out == NULL || !has_overlap(out));
    return valid ? GPT_FOUND : GPT_NONE;
}

/* The backup is where the disk ends, or where it ended before it grew. */
static enum gpt_outcome read_either(struct disk *disk, struct header *header, struct gpt *out)
{
    if (disk->geometry.block_size != SECTOR || disk->geometry.size < 4ULL * GPT_BACKUP_SIZE) {
        return GPT_NONE;
    }
    enum gpt_outcome outcome = read_copy(disk, PRIMARY_SECTOR, header, out);
    uint64_t named_backup = header->other;
    if (outcome == GPT_NONE) {
        outcome = read_copy(disk, last_sector(disk), header, out);
    }
    return outcome == GPT_NONE ? read_copy(disk, named_backup, header, out) : outcome;
}

static void protect(const struct disk *disk, uint8_t mbr[SECTOR])
{
    static const uint8_t start[] = {0, 0, 2, 0, TYPE_PROTECTIVE, 0xff, 0xff, 0xff};
    if (bytes_are_zero(bytes_at(mbr, MBR_RECORDS_OFFSET))) {
        /* INT 18h, so that a BIOS goes on to the next drive; then a jump to itself. */
        bytes_copy(mbr, BYTES("\xcd\x18\xeb\xfe"));
    }
    struct writer out =
        writer_of((struct buffer){mbr + MBR_RECORDS_OFFSET, SECTOR - MBR_RECORDS_OFFSET});
    write_bytes(&out, BYTES_OF(start));
    write_le32(&out, PRIMARY_SECTOR);
    write_le32(&out, min_of(last_sector(disk), UINT32_MAX));
    write_repeated(&out, 0, (size_t)(MBR_RECORDS - 1) * MBR_RECORD_SIZE);
    write_le16(&out, MBR_SIGNATURE);
}

static bool is_protective(const uint8_t mbr[SECTOR])
{
    return load_le(mbr + SECTOR - 2, 2) == MBR_SIGNATURE &&
           mbr[MBR_RECORDS_OFFSET + MBR_TYPE] == TYPE_PROTECTIVE &&
           !gpt_mbr_has_partitions(bytes_at(mbr, SECTOR));
}

/* Both give the same space to partitions, and neither lies in it. */
static bool agree_on_space(const struct header *primary, const struct header *backup)
{
    return primary->first_usable == backup->first_usable &&
           primary->last_usable == backup->last_usable &&
           primary->array + ARRAY_SECTORS <= primary->first_usable &&
           backup->last_usable < backup->array && backup->array + ARRAY_SECTORS <= backup->own;
}

enum gpt_outcome gpt_read(struct disk *disk, struct gpt *out)
{
    struct header header;
    enum gpt_outcome outcome = read_either(disk, &header, out);
    if (outcome != GPT_FOUND) {
        return outcome;
    }
    memcpy(out->guid, header.guid, GUID_SIZE);
    out->first_usable = header.first_usable * SECTOR;

    uint8_t mbr[SECTOR];
    uint8_t wanted[SECTOR];
    if (!disk->read(disk, 0, BUFFER_OF(mbr))) {
        return GPT_DISK_FAILED;
    }
    memcpy(wanted, mbr, SECTOR);
    protect(disk, wanted);
    struct header backup;
    bool has_twin = header.own == PRIMARY_SECTOR &&
                    read_copy(disk, header.other, &backup, NULL) == GPT_FOUND &&
                    backup.array_crc == header.array_crc;
    out->is_tidy =
        has_twin && header.other == last_sector(disk) && memcmp(mbr, wanted, SECTOR) == 0;
    out->is_beyond_doubt = has_twin && agree_on_space(&header, &backup) && is_protective(mbr);
    out->usable_end = (header.last_usable + 1) * SECTOR;
    out->end = out->is_beyond_doubt ? (backup.own + 1) * SECTOR : 0;
    return GPT_FOUND;
}

static void write_entry(struct writer *out, const struct gpt_partition *partition)
{
    if (partition->size == 0) {
        write_repeated(out, 0, ENTRY_SIZE);
        return;
    }
    write_bytes(out, BYTES_OF(partition->type));
    write_bytes(out, BYTES_OF(partition->guid));
    write_le64(out, partition->offset / SECTOR);
    write_le64(out, (partition->offset + partition->size) / SECTOR - 1);
    write_le64(out, partition->attributes);
    write_bytes(out, BYTES_OF(partition->name));
}

static bool commit_header(struct disk *disk, const struct header *header)
{
    uint8_t sector[SECTOR] = {0};
    struct writer out = writer_of(BUFFER_OF(sector));
    write_bytes(&out, BYTES(SIGNATURE));
    write_le32(&out, REVISION);
    write_le32(&out, HEADER_SIZE);
    write_le64(&out, 0); /* the CRC, and a reserved field */
    write_le64(&out, header->own);
    write_le64(&out, header->other);
    write_le64(&out, header->first_usable);
    write_le64(&out, header->last_usable);
    write_bytes(&out, BYTES_OF(header->guid));
    write_le64(&out, header->array);
    write_le32(&out, GPT_ENTRIES);
    write_le32(&out, ENTRY_SIZE);
    write_le32(&out, header->array_crc);
    store_le(sector + HEADER_CRC_OFFSET, 4, crc32_ieee(0, writer_bytes(&out)));
    return disk_commit(disk, header->own * SECTOR, BYTES_OF(sector));
}

static bool write_copy(struct disk *disk, const struct gpt *table, bool is_primary)
{
    uint64_t last = last_sector(disk);
    struct header header = {
        .own = is_primary ? PRIMARY_SECTOR : last,
        .other = is_primary ? last : PRIMARY_SECTOR,
        .first_usable = table->first_usable / SECTOR,
        .last_usable = last - ARRAY_SECTORS - 1,
        .array = is_primary ? PRIMARY_ARRAY_SECTOR : last - ARRAY_SECTORS,
    };
    memcpy(header.guid, table->guid, GUID_SIZE);
    for (size_t first = 0; first < GPT_ENTRIES; first += CHUNK_ENTRIES) {
        uint8_t chunk[CHUNK_ENTRIES * ENTRY_SIZE];
        struct writer out = writer_of(BUFFER_OF(chunk));
        for (size_t i = first; i < first + CHUNK_ENTRIES; i++) {
            write_entry(&out, &table->partitions[i]);
        }
        header.array_crc = crc32_ieee(header.array_crc, BYTES_OF(chunk));
        if (!disk->write(disk, header.array * SECTOR + first * ENTRY_SIZE, BYTES_OF(chunk))) {
            return false;
        }
    }
    return commit_header(disk, &header);
}

/* The backup is about to be overwritten, so it must not be the only good copy. */
static bool restore_primary(struct disk *disk)
{
    struct header header;
    enum gpt_outcome outcome = read_either(disk, &header, NULL);
    if (outcome != GPT_FOUND || header.own == PRIMARY_SECTOR) {
        return outcome != GPT_DISK_FAILED;
    }
    for (uint64_t i = 0; i < ARRAY_SECTORS; i += CHUNK_ENTRIES * ENTRY_SIZE / SECTOR) {
        uint8_t chunk[CHUNK_ENTRIES * ENTRY_SIZE];
        if (!disk->read(disk, (header.array + i) * SECTOR, BUFFER_OF(chunk)) ||
            !disk->write(disk, (PRIMARY_ARRAY_SECTOR + i) * SECTOR, BYTES_OF(chunk))) {
            return false;
        }
    }
    header.other = header.own;
    header.own = PRIMARY_SECTOR;
    header.array = PRIMARY_ARRAY_SECTOR;
    return commit_header(disk, &header);
}

bool gpt_write(struct disk *disk, const struct gpt *table)
{
    uint8_t mbr[SECTOR];
    if (!restore_primary(disk) || !write_copy(disk, table, false) ||
        !write_copy(disk, table, true) || !disk->read(disk, 0, BUFFER_OF(mbr))) {
        return false;
    }
    protect(disk, mbr);
    return disk_commit(disk, 0, BYTES_OF(mbr));
}

bool gpt_mbr_has_partitions(struct bytes sector)
{
    struct reader in = reader_of(bytes_after(sector, MBR_RECORDS_OFFSET));
    bool has_some = false;
    for (int i = 0; i < MBR_RECORDS; i++) {
        struct reader record = reader_of(bytes_after(read_bytes(&in, MBR_RECORD_SIZE), MBR_TYPE));
        uint8_t type = read_u8(&record);
        has_some |= type != 0 && type != TYPE_PROTECTIVE;
    }
    return read_le16(&in) == MBR_SIGNATURE && has_some;
}
