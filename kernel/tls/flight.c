#include "kernel/tls/flight.h"

#include <assert.h>

struct flight flight_of(struct tls_step *step)
{
    return (struct flight){.out = writer_of(step->server->parts.flight),
                           .transcript = &step->pending.handshake->transcript};
}

struct writer *flight_begin_message(struct flight *flight, enum tls_message type)
{
    write_u8(&flight->out, type);
    flight->message_length = write_length_begin(&flight->out, 3);
    return &flight->out;
}

void flight_end_message(struct flight *flight)
{
    write_length_end(&flight->out, flight->message_length);
    assert(writer_ok(&flight->out));
    size_t start = flight->message_length.offset - 1;
    transcript_add(flight->transcript, bytes_after(writer_bytes(&flight->out), start));
}

struct bytes flight_first_message(struct bytes messages)
{
    assert(messages.size >= TLS_MESSAGE_HEADER_SIZE);
    return bytes_head(messages, TLS_MESSAGE_HEADER_SIZE + load_be(messages.data + 1, 3));
}

/* The first message, and as many more as fit. */
static struct bytes next_batch(struct bytes messages, size_t limit)
{
    size_t size = flight_first_message(messages).size;
    while (size < messages.size) {
        size_t more = flight_first_message(bytes_after(messages, size)).size;
        if (size + more > limit) {
            break;
        }
        size += more;
    }
    return bytes_head(messages, size);
}

/*
 * RFC 8446 5.1 lets a message span records, but Mbed TLS before 3.6.3 cannot join one. So a message
 * is cut only for a client that asked for small records, or if no record could hold it.
 */
void flight_send(struct tls_step *step, struct bytes messages)
{
    struct tls_connection *connection = step->connection;
    while (messages.size > 0) {
        struct bytes batch = next_batch(messages, tls_max_plaintext(step->server, connection));
        messages = bytes_after(messages, batch.size);
        while (batch.size > 0) {
            struct bytes piece = bytes_head(batch, tls_fragment_limit(connection));
            tls_write_record(step->server, connection, TLS_CONTENT_HANDSHAKE, piece, &step->reply);
            batch = bytes_after(batch, piece.size);
        }
    }
}
