#include "kernel/diagnosis/dashboard.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct report report;
    static struct report again;
    static struct picture picture;
    static uint8_t room[256 << 10];
    struct writer why = writer_counting();
    uint32_t line;
    if (!report_read(bytes_at(data, size), &report, &line, &why)) {
        assert(why.size > 0 && line <= size + 1);
        return 0;
    }
    dashboard_draw(&picture, &report);
    struct writer json = writer_of(BUFFER_OF(room));
    report_write(&json, &report);
    bool reads_back = report_read(writer_bytes(&json), &again, &line, &why);
    assert(reads_back &&
           bytes_equal(bytes_at(&report, sizeof report), bytes_at(&again, sizeof again)));
    return 0;
}
