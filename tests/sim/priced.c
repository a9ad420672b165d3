#include "tests/sim/priced.h"

#include "kernel/access/password.h"
#include "kernel/tls/tls.h"

enum {
    HELLO_SIZE = 300,
    ANSWER_SIZE = PRICED_CONNACK_END - 4,
    FLIGHT_SIZE = 700,
    MARK = 'h', /* no record of TLS starts with either */
    MARK_OF_RETRY = 'r',
    STAGE_PAST_HELLO = 15,
};

struct prices prices;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
typeof(tls_receive) __real_tls_receive, __wrap_tls_receive;
typeof(tls_seal) __real_tls_seal, __wrap_tls_seal;
typeof(tls_close) __real_tls_close, __wrap_tls_close;
typeof(password_check_step) __real_password_check_step, __wrap_password_check_step;

enum tls_event __wrap_tls_receive(struct tls_server *server, struct tls_connection *connection,
                                  struct buffer *input, struct tls_result *result)
{
    static const uint8_t answer[ANSWER_SIZE];
    uint8_t mark =
        connection->stage == 0 && !connection->pending && input->size > 0 ? input->data[0] : 0;
    if (mark == MARK_OF_RETRY) {
        *result = (struct tls_result){.reply = bytes_at(answer, 1)};
        input->size = 0;
        connection->sending.sequence = 1;
        return TLS_NEED_MORE;
    }
    if (mark == MARK) {
        connection->stage = STAGE_PAST_HELLO;
    }
    if (connection->stage != STAGE_PAST_HELLO) {
        enum tls_event event = __real_tls_receive(server, connection, input, result);
        bool has_answered = event == TLS_NEED_MORE && result->reply.size > 0;
        prices.real_hellos += has_answered;
        crowd_charge(has_answered * prices.hello_us);
        return event;
    }
    *result = (struct tls_result){0};
    size_t before = connection->receiving.sequence;
    size_t goal = before < HELLO_SIZE ? HELLO_SIZE : HELLO_SIZE + FLIGHT_SIZE;
    size_t size = before < goal ? min_of(input->size, goal - before) : input->size;
    result->data = (struct buffer){input->data, size};
    *input = (struct buffer){input->data + size, input->size - size};
    if (before == goal) {
        return size > 0 ? TLS_DATA : TLS_NEED_MORE;
    }
    connection->receiving.sequence += size;
    if (before + size < goal) {
        return TLS_NEED_MORE;
    }
    if (goal == HELLO_SIZE) {
        prices.hellos++;
        crowd_charge(prices.hello_us);
        /* With a retry's one byte, the answers come to the same size. */
        result->reply = bytes_after(BYTES_OF(answer), connection->sending.sequence);
        return TLS_NEED_MORE;
    }
    prices.flights++;
    crowd_charge(prices.flight_us);
    result->identity = result->data.data[size - 1] ? BYTES("d") : BYTES("");
    return TLS_ESTABLISHED;
}

bool __wrap_tls_seal(struct tls_server *server, struct tls_connection *connection,
                     struct bytes plaintext, struct writer *out)
{
    if (connection->stage != STAGE_PAST_HELLO) {
        return __real_tls_seal(server, connection, plaintext, out);
    }
    write_bytes(out, plaintext);
    return true;
}

void __wrap_tls_close(struct tls_server *server, struct tls_connection *connection,
                      struct writer *out)
{
    if (connection->stage != STAGE_PAST_HELLO) {
        __real_tls_close(server, connection, out);
    }
}

bool __wrap_password_check_step(struct password_check *check)
{
    crowd_charge(prices.step_us);
    return __real_password_check_step(check);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void priced_say_hello(struct device *device)
{
    static const uint8_t hello[HELLO_SIZE] = {MARK};
    device_write(device, BYTES_OF(hello));
}

void priced_provoke_retry(struct device *device)
{
    static const uint8_t hello[HELLO_SIZE] = {MARK_OF_RETRY};
    device_write(device, BYTES_OF(hello));
}

bool priced_must_retry(const struct device *device)
{
    return device->received == 1;
}

bool priced_hello_is_answered(const struct device *device)
{
    return device->received == ANSWER_SIZE;
}

void priced_log_in(struct device *device, const char *password)
{
    uint8_t room[FLIGHT_SIZE + 128] = {[FLIGHT_SIZE - 1] = password == NULL};
    struct writer out = writer_of(BUFFER_OF(room));
    out.size = FLIGHT_SIZE + 2;
    write_bytes(&out, BYTES("\0\4MQTT\4"));
    write_u8(&out, password != NULL ? 0xc2 : 0x02);
    write_bytes(&out, BYTES("\0\0\0\0"));
    if (password != NULL) {
        write_prefixed(&out, 2, BYTES("d"));
        write_prefixed(&out, 2, bytes_of_string(password));
    }
    room[FLIGHT_SIZE] = 0x10;
    room[FLIGHT_SIZE + 1] = out.size - FLIGHT_SIZE - 2;
    device_write(device, writer_bytes(&out));
}
