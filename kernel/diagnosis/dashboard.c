#include "kernel/diagnosis/dashboard.h"

#include <inttypes.h>

enum {
    /* Two halves between margins. Each end is the first column that is not used. */
    LEFT = 1,
    LEFT_VALUES = 9,
    LEFT_END = 40,
    RIGHT = 42,
    RIGHT_BARS = 56,
    RIGHT_BARS_END = 69,
    RIGHT_END = PICTURE_COLUMNS - 1,

    /* Those of the table of disks. */
    NAME_END = 32,
    SIZE_END = 41,
    READ_END = 51,
    RANDOM_END = 60,
    WRITE_END = 70,

    ROW_TITLE = 0,
    ROW_MACHINE = 2,
    ROW_MEMORY = 2,
    ROW_CRYPTO = 8,
    ROW_PCI = 11,
    PCI_ROWS = 6,
    ROW_DISKS = 19,
    DISK_ROWS = 3,
    ROW_NOTICE = 23
};

/* Where the next character goes. It writes nothing from `end` on. */
struct pen {
    struct picture_cell *row;
    unsigned column;
    unsigned end;
};

/* Text that is returned by value, as in "12.3 MB/s". */
struct figure {
    char text[REPORT_WORD_SIZE];
};

static struct pen pen_at(struct picture *picture, unsigned row, unsigned column, unsigned end)
{
    return (struct pen){picture->cells[row], column, end};
}

static void put_glyph(struct pen *pen, enum picture_colour ink, uint8_t glyph)
{
    if (pen->column < pen->end) {
        pen->row[pen->column].glyph = glyph;
        pen->row[pen->column++].ink = ink;
    }
}

/* A character outside printable ASCII shows as '?', and text that is cut ends in '>'. */
PRINTF_LIKE(3) static void put(struct pen *pen, enum picture_colour ink, const char *format, ...)
{
    uint8_t room[2 * PICTURE_COLUMNS];
    struct writer line = writer_of(BUFFER_OF(room));
    va_list arguments;
    va_start(arguments, format);
    write_format_list(&line, format, arguments);
    va_end(arguments);
    for (struct reader in = reader_of(writer_bytes(&line)); reader_more(&in);) {
        uint32_t character = read_utf8(&in);
        if (pen->column + 1 == pen->end && reader_more(&in)) {
            put_glyph(pen, PICTURE_GREY, '>');
        }
        put_glyph(pen, ink, character >= ' ' && character <= '~' ? character : '?');
    }
}

static void put_right(struct picture *picture, unsigned row, unsigned end, enum picture_colour ink,
                      const char *text)
{
    struct pen pen = pen_at(picture, row, end - min_of(strlen(text), REPORT_WORD_SIZE), end);
    put(&pen, ink, "%s", text);
}

static void clear_row(struct picture *picture, unsigned row, enum picture_colour paper)
{
    for (unsigned column = 0; column < PICTURE_COLUMNS; column++) {
        picture->cells[row][column] = (struct picture_cell){' ', paper, paper};
    }
}

static void put_heading(struct pen pen, const char *title, const char *remark)
{
    put(&pen, PICTURE_GREEN, "%s ", title);
    put(&pen, PICTURE_GREY, "%s%s", remark, *remark != '\0' ? " " : "");
    while (pen.column < pen.end) {
        put_glyph(&pen, PICTURE_SHADE, PICTURE_RULE);
    }
}

/* To three digits, rounded down. `prefixes` has one for each power of `base`. */
static struct figure scaled(uint64_t value, uint64_t base, const char *const *prefixes,
                            const char *unit)
{
    uint64_t scale = 1;
    for (; value / scale >= 1000; scale *= base) {
        prefixes++;
    }
    unsigned whole = value / scale;
    uint64_t coarse = scale >> 32 > 0 ? base : 1; /* so that the product fits */
    unsigned hundredths = value % scale / coarse * 100 / (scale / coarse);
    uint8_t room[REPORT_WORD_SIZE];
    struct writer digits = writer_of(BUFFER_OF(room));
    write_format(&digits, "%u.%02u", whole, hundredths);
    bool is_whole = scale == 1 || whole >= 100;
    digits.size = is_whole ? digits.size - strlen(".00") : strlen("1.00");
    struct figure out;
    report_format_text(BUFFER_OF(out.text), "%.*s%s%s%s", BYTES_ARG(writer_bytes(&digits)),
                       *unit == '/' ? "" : " ", *prefixes, unit);
    return out;
}

static struct figure size_of(uint64_t bytes)
{
    static const char *const prefixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};
    return scaled(bytes, 1024, prefixes, "B");
}

static struct figure measure_of(uint64_t value, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    return value == 0 ? (struct figure){"-"} : scaled(value, 1000, prefixes, unit);
}

static void draw_title(struct picture *picture, const struct report *report)
{
    clear_row(picture, ROW_TITLE, PICTURE_DARK_GREEN);
    struct pen pen = pen_at(picture, ROW_TITLE, LEFT, RIGHT_END - REPORT_WORD_SIZE);
    put(&pen, PICTURE_WHITE, "urMQTT %s diagnostics%s%s", report->release,
        report->name[0] != '\0' ? ": " : "", report->name);
    put_right(picture, ROW_TITLE, RIGHT_END, PICTURE_WHITE, report->time);
}

/* Returns the pen for its value. */
static struct pen put_label(struct picture *picture, unsigned row, const char *label)
{
    struct pen pen = pen_at(picture, row, LEFT, LEFT_END);
    put(&pen, PICTURE_GREY, "%-*s", LEFT_VALUES - LEFT, label);
    return pen;
}

static void draw_machine(struct picture *picture, const struct report *report)
{
    const struct report_processor *processor = &report->processor;
    const struct report_network *network = &report->network;
    unsigned row = ROW_MACHINE;
    put_heading(pen_at(picture, row++, LEFT, LEFT_END), "MACHINE", processor->hypervisor);
    struct pen pen = put_label(picture, row++, "CPU");
    put(&pen, PICTURE_WHITE, "%s", processor->model);
    pen = put_label(picture, row++, "Cores");
    put(&pen, PICTURE_WHITE, "%" PRIu64 " (%s)", processor->cores, processor->architecture);
    pen = put_label(picture, row++, "Clock");
    put(&pen, PICTURE_WHITE, "counts at %s", measure_of(processor->counter_hz, "Hz").text);
    pen = put_label(picture, row++, "RAM");
    put(&pen, PICTURE_WHITE, "%s, %s of it heap", size_of(report->memory.ram_bytes).text,
        size_of(report->memory.heap_bytes).text);
    pen = put_label(picture, row++, "Entropy");
    put(&pen, PICTURE_WHITE, "%s", report->entropy);
    pen = put_label(picture, row++, "Network");
    if (network->card[0] == '\0') {
        put(&pen, PICTURE_PINK, "no usable virtio-net card");
        return;
    }
    put(&pen, PICTURE_WHITE, "%s", network->card);
    pen = put_label(picture, row, "");
    put(&pen, PICTURE_WHITE, "%s", network->mac);
    put(&pen, PICTURE_PINK, "%s", network->has_interrupts ? "" : ", polled");
}

static bool is_virtio(const struct report_pci_function *function)
{
    return bytes_start_with(bytes_of_string(function->name), BYTES("virtio"));
}

/* There may be no room for all, so those that the kernel could use come first. */
static void draw_pci(struct picture *picture, const struct report *report)
{
    size_t shown = min_of(report->pci_count, PCI_ROWS);
    struct figure remark = {""};
    if (shown < report->pci_count) {
        report_format_text(BUFFER_OF(remark.text), "%zu of %zu", shown, report->pci_count);
    }
    put_heading(pen_at(picture, ROW_PCI, LEFT, LEFT_END), "PCI", remark.text);
    unsigned used = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < report->pci_count && used < shown; i++) {
            const struct report_pci_function *function = &report->pci[i];
            if (is_virtio(function) == (pass == 0)) {
                struct pen pen = pen_at(picture, ROW_PCI + ++used, LEFT, LEFT_END);
                put(&pen, PICTURE_GREY, "%s %s ", function->address, function->id);
                put(&pen, PICTURE_WHITE, "%s", function->name);
            }
        }
    }
}

struct bar {
    const char *label;
    uint64_t value;
};

/* Three speeds of one unit. The highest fills its bar. */
static void draw_bars(struct picture *picture, unsigned row, const struct bar bars[3],
                      const char *unit)
{
    uint64_t highest = max_of(bars[0].value, max_of(bars[1].value, bars[2].value));
    for (unsigned i = 0; i < 3; i++) {
        struct pen pen = pen_at(picture, row + i, RIGHT, RIGHT_BARS_END);
        put(&pen, PICTURE_GREY, "%-*s", RIGHT_BARS - RIGHT, bars[i].label);
        __uint128_t length = (__uint128_t)bars[i].value * (RIGHT_BARS_END - RIGHT_BARS);
        for (__uint128_t start = 0; pen.column < pen.end; start += highest) {
            put_glyph(&pen, length > start ? PICTURE_GREEN : PICTURE_SHADE, PICTURE_SEGMENT);
        }
        put_right(picture, row + i, RIGHT_END, PICTURE_WHITE, measure_of(bars[i].value, unit).text);
    }
}

static void draw_memory(struct picture *picture, const struct report_memory *memory)
{
    struct figure text;
    report_format_text(BUFFER_OF(text.text), "over %s", size_of(memory->measured_bytes).text);
    put_heading(pen_at(picture, ROW_MEMORY, RIGHT, RIGHT_END), "MEMORY", text.text);
    const struct bar speeds[] = {{"Fill", memory->fill_bytes_per_s},
                                 {"Copy", memory->copy_bytes_per_s},
                                 {"Read", memory->read_bytes_per_s}};
    draw_bars(picture, ROW_MEMORY + 1, speeds, "B/s");
    struct pen pen = pen_at(picture, ROW_MEMORY + 4, RIGHT, RIGHT_END);
    put(&pen, PICTURE_GREY, "Latency");
    report_format_text(BUFFER_OF(text.text), "%" PRIu64 " ns", memory->latency_ns);
    put_right(picture, ROW_MEMORY + 4, RIGHT_END, PICTURE_WHITE,
              memory->latency_ns > 0 ? text.text : "-");
}

static void draw_crypto(struct picture *picture, const struct report_crypto *crypto)
{
    put_heading(pen_at(picture, ROW_CRYPTO, RIGHT, RIGHT_END), "RECORDS",
                crypto->has_hardware_aes ? "AES in hardware" : "AES in software");
    const struct bar records[] = {{"AES-128-GCM", crypto->aes_128_gcm_bytes_per_s},
                                  {"ChaCha20-Poly", crypto->chacha20_poly1305_bytes_per_s},
                                  {"SHA-256", crypto->sha256_bytes_per_s}};
    draw_bars(picture, ROW_CRYPTO + 1, records, "B/s");
    put_heading(pen_at(picture, ROW_CRYPTO + 5, RIGHT, RIGHT_END), "HANDSHAKES", "");
    const struct bar handshakes[] = {{"X25519", crypto->x25519_per_s},
                                     {"P-256 sign", crypto->p256_sign_per_s},
                                     {"P-256 verify", crypto->p256_verify_per_s}};
    draw_bars(picture, ROW_CRYPTO + 6, handshakes, "/s");
}

static void draw_disk(struct picture *picture, unsigned row, const struct report_disk *disk)
{
    struct pen pen = pen_at(picture, row, LEFT, NAME_END);
    put(&pen, PICTURE_WHITE, "%s", disk->name);
    put_right(picture, row, SIZE_END, PICTURE_WHITE, size_of(disk->bytes).text);
    put_right(picture, row, READ_END, PICTURE_WHITE,
              measure_of(disk->read_bytes_per_s, "B/s").text);
    put_right(picture, row, RANDOM_END, PICTURE_WHITE,
              measure_of(disk->random_reads_per_s, "/s").text);
    if (disk->outcome != REPORT_DISK_WRITTEN) {
        put_right(picture, row, RIGHT_END,
                  disk->outcome == REPORT_DISK_FAILED ? PICTURE_PINK : PICTURE_GREY,
                  report_disk_outcomes[disk->outcome]);
        return;
    }
    put_right(picture, row, WRITE_END, PICTURE_WHITE,
              measure_of(disk->write_bytes_per_s, "B/s").text);
    put_right(picture, row, RIGHT_END, PICTURE_WHITE, measure_of(disk->commits_per_s, "/s").text);
}

static void draw_disks(struct picture *picture, const struct report *report)
{
    size_t shown = min_of(report->disk_count, DISK_ROWS);
    struct figure remark = {""};
    if (shown < report->disk_count) {
        report_format_text(BUFFER_OF(remark.text), "%zu of %zu", shown, report->disk_count);
    }
    put_heading(pen_at(picture, ROW_DISKS, LEFT, RIGHT_END), "DISKS", remark.text);
    if (shown == 0) {
        struct pen pen = pen_at(picture, ROW_DISKS + 1, LEFT, RIGHT_END);
        put(&pen, PICTURE_GREY, "none on virtio-blk or virtio-scsi");
        return;
    }
    put_right(picture, ROW_DISKS, SIZE_END + 1, PICTURE_GREY, " size ");
    put_right(picture, ROW_DISKS, READ_END + 1, PICTURE_GREY, " read ");
    put_right(picture, ROW_DISKS, RANDOM_END + 1, PICTURE_GREY, " random ");
    put_right(picture, ROW_DISKS, WRITE_END + 1, PICTURE_GREY, " write ");
    put_right(picture, ROW_DISKS, RIGHT_END, PICTURE_GREY, " commit");
    for (size_t i = 0; i < shown; i++) {
        draw_disk(picture, ROW_DISKS + 1 + i, &report->disks[i]);
    }
}

static void draw_notice(struct picture *picture, bool is_emulated)
{
    clear_row(picture, ROW_NOTICE + 1, is_emulated ? PICTURE_PURPLE : PICTURE_DARK_GREEN);
    struct pen pen = pen_at(picture, ROW_NOTICE + 1, LEFT, RIGHT_END);
    put(&pen, PICTURE_WHITE, "%s",
        is_emulated ? "EMULATED: these are an emulator's speeds, and say nothing of a real machine."
                    : "Speeds are those of one core. No emulator was recognised.");
}

void dashboard_draw(struct picture *picture, const struct report *report)
{
    for (unsigned row = 0; row < PICTURE_ROWS; row++) {
        clear_row(picture, row, PICTURE_BLACK);
    }
    draw_title(picture, report);
    draw_machine(picture, report);
    draw_pci(picture, report);
    draw_memory(picture, &report->memory);
    draw_crypto(picture, &report->crypto);
    draw_disks(picture, report);
    draw_notice(picture, report->processor.is_emulated);
}

void dashboard_ask(struct picture *picture, const struct report_disk *disk, struct bytes answer)
{
    clear_row(picture, ROW_NOTICE, PICTURE_PURPLE);
    clear_row(picture, ROW_NOTICE + 1, PICTURE_PURPLE);
    struct pen pen = pen_at(picture, ROW_NOTICE, LEFT, RIGHT_END);
    put(&pen, PICTURE_WHITE, "Unallocated: MiB %" PRIu64 " to %" PRIu64 " of %s",
        disk->test_offset >> 20, (disk->test_offset + disk->test_bytes) >> 20, disk->name);
    pen = pen_at(picture, ROW_NOTICE + 1, LEFT, RIGHT_END);
    put(&pen, PICTURE_WHITE, "Type WIPE to overwrite it in a write test, or Enter to skip: %.*s_",
        BYTES_ARG(answer));
}
