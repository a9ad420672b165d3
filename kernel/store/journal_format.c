#include "kernel/store/journal_format.h"

#include "cfgformat/reader.h"
#include "cfgformat/writer.h"
#include "kernel/crypto/crc32c.h"

#define MAGIC BYTES("urMQTTjn")
#define MAX_COUNTER (UINT64_C(1) << 62)

enum {
    CRC_SIZE = 4,
    DIRECTORY_CRC_OFFSET = JOURNAL_DIRECTORY_SIZE - CRC_SIZE,
    FIRST_FRAME_FLAG = 0x8000
};

static uint32_t add_number(uint32_t crc, size_t size, uint64_t number)
{
    uint8_t field[8];
    store_le(field, size, number);
    return crc32c(crc, bytes_at(field, size));
}

uint32_t journal_salt(struct bytes volume_id, uint64_t nonce)
{
    return add_number(crc32c(0, volume_id), 8, nonce);
}

uint32_t journal_segment_salt(uint32_t salt, unsigned ring, uint64_t sequence)
{
    return add_number(add_number(salt, 4, ring), 8, sequence);
}

static bool is_zero(struct bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++) {
        if (bytes.data[i] != 0) {
            return false;
        }
    }
    return true;
}

static void write_segment(struct writer *out, struct journal_segment segment)
{
    write_le64(out, segment.sequence);
    write_le32(out, segment.slot);
}

static struct journal_segment read_segment(struct reader *in, uint32_t last_slot)
{
    struct journal_segment segment;
    segment.sequence = read_le64(in);
    segment.slot = read_le32(in);
    reader_require(in, segment.sequence < MAX_COUNTER && segment.slot <= last_slot &&
                           (segment.slot == 0) == (segment.sequence == 0));
    return segment;
}

static uint32_t directory_crc(const uint8_t *directory, struct bytes volume_id)
{
    return crc32c(crc32c(0, volume_id), bytes_at(directory, DIRECTORY_CRC_OFFSET));
}

void journal_directory_write(uint8_t out[JOURNAL_DIRECTORY_SIZE], struct bytes volume_id,
                             const struct journal_directory *directory)
{
    struct writer fields = writer_of((struct buffer){out, DIRECTORY_CRC_OFFSET});
    write_bytes(&fields, MAGIC);
    write_le32(&fields, JOURNAL_VERSION);
    write_le32(&fields, directory->segment_size);
    write_le64(&fields, directory->generation);
    write_le64(&fields, directory->nonce);
    write_le32(&fields, directory->last_slot);
    for (size_t i = 0; i < JOURNAL_MAX_RINGS; i++) {
        write_segment(&fields, directory->chains[i].spare);
        write_segment(&fields, directory->chains[i].oldest);
        write_segment(&fields, directory->chains[i].open);
    }
    write_repeated(&fields, 0, writer_room(&fields));
    store_le(out + DIRECTORY_CRC_OFFSET, CRC_SIZE, directory_crc(out, volume_id));
}

static bool is_in_order(struct journal_segment earlier, struct journal_segment later)
{
    return earlier.sequence == later.sequence ? earlier.slot == later.slot
                                              : earlier.sequence < later.sequence;
}

static void read_chains(struct reader *in, struct journal_directory *directory)
{
    uint64_t held = 0;
    for (size_t i = 0; i < JOURNAL_MAX_RINGS && reader_ok(in); i++) {
        struct journal_chain *chain = &directory->chains[i];
        chain->spare = read_segment(in, directory->last_slot);
        chain->oldest = read_segment(in, directory->last_slot);
        chain->open = read_segment(in, directory->last_slot);
        held += chain->open.sequence - chain->spare.sequence + (chain->open.slot != 0);
        reader_require(in, is_in_order(chain->spare, chain->oldest) &&
                               is_in_order(chain->oldest, chain->open) &&
                               (chain->spare.slot == 0) == (chain->open.slot == 0) &&
                               held <= directory->last_slot);
    }
}

enum journal_directory_state journal_directory_read(const uint8_t in[JOURNAL_DIRECTORY_SIZE],
                                                    struct bytes volume_id,
                                                    struct journal_directory *directory)
{
    if (is_zero(bytes_at(in, JOURNAL_DIRECTORY_SIZE))) {
        return JOURNAL_DIRECTORY_BLANK;
    }
    struct reader fields = reader_of(bytes_at(in, DIRECTORY_CRC_OFFSET));
    if (!read_if(&fields, MAGIC) ||
        load_le(in + DIRECTORY_CRC_OFFSET, CRC_SIZE) != directory_crc(in, volume_id)) {
        return JOURNAL_DIRECTORY_DAMAGED;
    }
    if (read_le32(&fields) != JOURNAL_VERSION) {
        return JOURNAL_DIRECTORY_OTHER_VERSION;
    }
    uint32_t size = read_le32(&fields);
    directory->segment_size = size;
    directory->generation = read_le64(&fields);
    directory->nonce = read_le64(&fields);
    directory->last_slot = read_le32(&fields);
    reader_require(&fields, size >= JOURNAL_MIN_SEGMENT_SIZE && size <= JOURNAL_MAX_SEGMENT_SIZE &&
                                (size & (size - 1)) == 0 && directory->generation < MAX_COUNTER);
    read_chains(&fields, directory);
    return reader_ok(&fields) ? JOURNAL_DIRECTORY_SOUND : JOURNAL_DIRECTORY_DAMAGED;
}

static uint32_t label_crc(const uint8_t *label, uint32_t salt, uint32_t slot)
{
    return crc32c(add_number(salt, 4, slot),
                  bytes_at(label + CRC_SIZE, JOURNAL_BLOCK_SIZE - CRC_SIZE));
}

void journal_label_write(uint8_t out[JOURNAL_BLOCK_SIZE], uint32_t salt, uint32_t slot,
                         const struct journal_label *label)
{
    struct writer fields = writer_of((struct buffer){out, JOURNAL_BLOCK_SIZE});
    write_le32(&fields, 0);
    write_le32(&fields, label->ring);
    write_le64(&fields, label->sequence);
    write_le32(&fields, label->next_slot);
    write_le32(&fields, label->end);
    write_le64(&fields, label->span.earliest_ms);
    write_le64(&fields, label->span.latest_ms);
    write_repeated(&fields, 0, writer_room(&fields));
    store_le(out, CRC_SIZE, label_crc(out, salt, slot));
}

bool journal_label_read(const uint8_t in[JOURNAL_BLOCK_SIZE], uint32_t salt, uint32_t slot,
                        const struct journal_directory *directory, struct journal_label *label)
{
    struct reader fields = reader_of(bytes_at(in, JOURNAL_BLOCK_SIZE));
    uint32_t crc = read_le32(&fields);
    label->ring = read_le32(&fields);
    label->sequence = read_le64(&fields);
    label->next_slot = read_le32(&fields);
    label->end = read_le32(&fields);
    label->span.earliest_ms = (int64_t)read_le64(&fields);
    label->span.latest_ms = (int64_t)read_le64(&fields);
    return label->next_slot > 0 && label->next_slot <= directory->last_slot &&
           label->end >= JOURNAL_FRAMES_OFFSET && label->end <= directory->segment_size &&
           crc == label_crc(in, salt, slot);
}

static uint32_t frame_crc(const uint8_t *head, size_t piece_size, uint32_t salt, uint32_t offset)
{
    return crc32c(add_number(salt, 4, offset),
                  bytes_at(head + CRC_SIZE, JOURNAL_FRAME_HEAD_SIZE - CRC_SIZE + piece_size));
}

/* A head never lies across two blocks, so padding of any size can be told from one. */
static uint32_t offset_after(uint32_t offset, size_t piece_size)
{
    uint32_t end = offset + JOURNAL_FRAME_HEAD_SIZE + piece_size;
    return journal_block_end(end) - end < JOURNAL_FRAME_HEAD_SIZE ? journal_block_end(end) : end;
}

uint32_t journal_frame_write(uint8_t page[JOURNAL_PAGE_SIZE], uint32_t offset,
                             uint32_t segment_salt, const struct journal_frame *frame)
{
    uint8_t *head = page + offset % JOURNAL_PAGE_SIZE;
    struct writer fields = writer_of((struct buffer){head, JOURNAL_FRAME_HEAD_SIZE});
    write_le32(&fields, 0);
    write_le16(&fields, frame->piece.size | (frame->is_first ? FIRST_FRAME_FLAG : 0));
    write_le16(&fields, frame->topic_size);
    write_le32(&fields, frame->payload_size);
    write_le64(&fields, frame->unix_ms);
    store_le(head, CRC_SIZE, frame_crc(head, frame->piece.size, segment_salt, offset));
    return offset_after(offset, frame->piece.size);
}

enum journal_find journal_frame_read(struct bytes page, uint32_t *offset, uint32_t segment_salt,
                                     struct journal_frame *frame)
{
    uint32_t start = *offset;
    struct bytes rest = bytes_after(page, start % JOURNAL_PAGE_SIZE);
    *offset = journal_block_end(start + 1);
    if (start % JOURNAL_BLOCK_SIZE != 0 && is_zero(bytes_head(rest, *offset - start))) {
        return JOURNAL_FOUND_PADDING;
    }
    struct reader fields = reader_of(rest);
    uint32_t crc = read_le32(&fields);
    uint16_t size_and_flag = read_le16(&fields);
    frame->is_first = (size_and_flag & FIRST_FRAME_FLAG) != 0;
    frame->topic_size = read_le16(&fields);
    frame->payload_size = read_le32(&fields);
    frame->unix_ms = (int64_t)read_le64(&fields);
    frame->piece = read_bytes(&fields, size_and_flag & ~FIRST_FRAME_FLAG);
    uint64_t size = (uint64_t)frame->topic_size + frame->payload_size;
    if (!reader_ok(&fields) || size_and_flag == 0 || size > JOURNAL_MAX_RECORD_SIZE ||
        frame->piece.size > size ||
        crc != frame_crc(rest.data, frame->piece.size, segment_salt, start)) {
        return JOURNAL_FOUND_NOTHING;
    }
    *offset = offset_after(start, frame->piece.size);
    return JOURNAL_FOUND_FRAME;
}
