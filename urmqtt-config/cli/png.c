#include "urmqtt-config/cli/png.h"

#include "kernel/store/crc32.h"

enum {
    BIT_DEPTH = 4,
    COLOUR_TYPE_INDEXED = 3,
    FILTER_UP = 2,
    ROW_SIZE = 1 + PICTURE_WIDTH, /* the filter's number, and then the two pixels of each dot */

    /* RFC 1950 and 1951. */
    ZLIB_HEADER = 0x7801,
    ADLER_MODULUS = 65521,
    LAST_BLOCK_WITH_FIXED_CODES = 3,
    END_OF_BLOCK = 256,
    FIRST_LENGTH_SYMBOL = 257,
    MIN_RUN = 3,
    MAX_RUN = 257,
    DISTANCE_BITS = 5
};

_Static_assert(PNG_SCALE *BIT_DEPTH == 8 && PICTURE_COLOUR_COUNT <= 1 << BIT_DEPTH, "see above");

/* Deflate with the fixed codes, whose only matches are runs of one byte. */
struct deflater {
    struct writer *out;
    uint32_t bits;
    unsigned bit_count;
    uint32_t adler_sum;
    uint32_t adler_sum_of_sums;
};

static void put_bits(struct deflater *deflater, uint32_t bits, unsigned count)
{
    deflater->bits |= bits << deflater->bit_count;
    for (deflater->bit_count += count; deflater->bit_count >= 8; deflater->bit_count -= 8) {
        write_u8(deflater->out, deflater->bits);
        deflater->bits >>= 8;
    }
}

/* RFC 1951, 3.2.6. A code goes in from its highest bit. */
static void put_symbol(struct deflater *deflater, unsigned symbol)
{
    static const struct {
        unsigned first_symbol;
        unsigned first_code;
        unsigned length;
    } ranges[] = {{280, 0xc0, 8}, {256, 0x00, 7}, {144, 0x190, 9}, {0, 0x30, 8}};
    size_t i = 0;
    while (symbol < ranges[i].first_symbol) {
        i++;
    }
    uint16_t code = ranges[i].first_code + symbol - ranges[i].first_symbol;
    put_bits(deflater, __builtin_bitreverse16(code) >> (16 - ranges[i].length), ranges[i].length);
}

/* 3.2.5: after the first eight, each four symbols have one more extra bit. The distance is 1. */
static void put_run(struct deflater *deflater, unsigned length)
{
    length -= MIN_RUN;
    unsigned extra = 0;
    while (length >> extra >= 8) {
        extra++;
    }
    put_symbol(deflater, FIRST_LENGTH_SYMBOL + 4 * extra + (length >> extra));
    put_bits(deflater, length & ((1U << extra) - 1), extra);
    put_bits(deflater, 0, DISTANCE_BITS);
}

static void put_row(struct deflater *deflater, const uint8_t row[ROW_SIZE])
{
    for (size_t i = 0; i < ROW_SIZE; i++) {
        deflater->adler_sum = (deflater->adler_sum + row[i]) % ADLER_MODULUS;
        deflater->adler_sum_of_sums =
            (deflater->adler_sum_of_sums + deflater->adler_sum) % ADLER_MODULUS;
    }
    for (size_t i = 0; i < ROW_SIZE;) {
        uint8_t byte = row[i++];
        put_symbol(deflater, byte);
        unsigned run = 0;
        while (i + run < ROW_SIZE && run < MAX_RUN && row[i + run] == byte) {
            run++;
        }
        if (run >= MIN_RUN) {
            put_run(deflater, run);
            i += run;
        }
    }
}

static void write_pixels(struct writer *out, const struct picture *picture)
{
    write_be16(out, ZLIB_HEADER);
    struct deflater deflater = {.out = out, .adler_sum = 1};
    put_bits(&deflater, LAST_BLOCK_WITH_FIXED_CODES, 3);
    uint8_t above[PICTURE_WIDTH] = {0};
    for (unsigned y = 0; y < PNG_HEIGHT; y++) {
        uint8_t row[ROW_SIZE] = {FILTER_UP};
        for (unsigned x = 0; x < PICTURE_WIDTH; x++) {
            uint8_t pair = picture_colour_at(picture, x, y / PNG_SCALE) * 0x11;
            row[1 + x] = pair - above[x];
            above[x] = pair;
        }
        put_row(&deflater, row);
    }
    put_symbol(&deflater, END_OF_BLOCK);
    put_bits(&deflater, 0, -deflater.bit_count % 8);
    write_be16(out, deflater.adler_sum_of_sums);
    write_be16(out, deflater.adler_sum);
}

/* Returns where the chunk starts. */
static size_t begin_chunk(struct writer *out, struct bytes type)
{
    size_t start = out->size;
    write_be32(out, 0);
    write_bytes(out, type);
    return start;
}

/* 5.3: the length leaves out the type, and the CRC the length. */
static void end_chunk(struct writer *out, size_t start)
{
    struct bytes covered = bytes_after(writer_bytes(out), start + 4);
    if (writer_ok(out)) {
        store_be(out->data + start, 4, covered.size - 4);
    }
    write_be32(out, crc32_ieee(0, covered));
}

void png_write(struct writer *out, const struct picture *picture)
{
    write_bytes(out, BYTES("\x89PNG\r\n\x1a\n"));
    size_t chunk = begin_chunk(out, BYTES("IHDR"));
    write_be32(out, PNG_WIDTH);
    write_be32(out, PNG_HEIGHT);
    write_u8(out, BIT_DEPTH);
    write_u8(out, COLOUR_TYPE_INDEXED);
    write_repeated(out, 0, 3); /* the only compression and filtering, and no interlace */
    end_chunk(out, chunk);

    chunk = begin_chunk(out, BYTES("PLTE"));
    for (size_t i = 0; i < PICTURE_COLOUR_COUNT; i++) {
        write_u8(out, picture_palette[i].red_and_blue);
        write_u8(out, picture_palette[i].green);
        write_u8(out, picture_palette[i].red_and_blue);
    }
    end_chunk(out, chunk);

    chunk = begin_chunk(out, BYTES("IDAT"));
    write_pixels(out, picture);
    end_chunk(out, chunk);
    end_chunk(out, begin_chunk(out, BYTES("IEND")));
}
