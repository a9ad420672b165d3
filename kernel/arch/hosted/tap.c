#include "kernel/arch/hosted/tap.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "cfgformat/text.h"
#include "kernel/base/offload.h"

static bool attach(struct tap *tap, const char *name, struct writer *why)
{
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    bytes_copy(request.ifr_name, bytes_of_string(name));
    if (ioctl(tap->descriptor, TUNSETIFF, &request) != 0 ||
        ioctl(tap->descriptor, TUNSETVNETHDRSZ, &(int){OFFLOAD_HEADER_SIZE}) != 0 ||
        ioctl(tap->descriptor, TUNSETOFFLOAD, (unsigned long)TUN_F_CSUM) != 0 ||
        ioctl(tap->descriptor, SIOCGIFHWADDR, &request) != 0) {
        return refuse(why, "cannot attach to %s: %s", name,
                      errno == EINVAL ? "it is not a single-queue TAP device" : strerror(errno));
    }
    memcpy(tap->address, request.ifr_hwaddr.sa_data, sizeof tap->address);
    tap->address[0] |= 2; /* locally administered */
    tap->address[sizeof tap->address - 1] ^= 1;
    return true;
}

bool tap_open(struct tap *tap, const char *name, struct writer *why)
{
    /* Linux would make a missing device, and leave it down and without an address. */
    if (strlen(name) >= IFNAMSIZ || if_nametoindex(name) == 0) {
        return refuse(why, "there is no device %s; make it with `ip tuntap add NAME mode tap`",
                      name);
    }
    tap->descriptor = open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (tap->descriptor < 0) {
        return refuse(why, "cannot open /dev/net/tun: %s", strerror(errno));
    }
    if (!attach(tap, name, why)) {
        tap_close(tap);
        return false;
    }
    return true;
}

/* The offload would outlast us, and leave the next program with unfinished checksums. */
void tap_close(struct tap *tap)
{
    ioctl(tap->descriptor, TUNSETOFFLOAD, 0UL);
    close(tap->descriptor);
}

enum tap_reading tap_read(struct tap *tap, struct buffer *frame, enum link_checksum *checksum)
{
    uint8_t header[OFFLOAD_HEADER_SIZE];
    const struct iovec parts[] = {{header, sizeof header}, {frame->data, frame->size}};
    ssize_t size = readv(tap->descriptor, parts, COUNT_OF(parts));
    if (size < 0) {
        return errno == EAGAIN || errno == EINTR ? TAP_EMPTY : TAP_GONE;
    }
    frame->size = min_of(frame->size, size - sizeof header);
    *checksum = offload_read_header(header);
    return TAP_FRAME;
}

void tap_write(struct tap *tap, struct bytes frame)
{
    uint8_t header[OFFLOAD_HEADER_SIZE];
    offload_write_header(header, frame);
    const struct iovec parts[] = {{header, sizeof header}, {(void *)frame.data, frame.size}};
    ssize_t ignored = writev(tap->descriptor, parts, COUNT_OF(parts));
    (void)ignored;
}
