#include "tests/bench/load/fence.h"

#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static bool is_tap(const char *name)
{
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    struct ifreq request = {.ifr_data = (void *)&driver};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", name);
    int handle = socket(AF_INET, SOCK_DGRAM, 0);
    bool is_known = ioctl(handle, SIOCETHTOOL, &request) == 0;
    close(handle);
    return is_known && strcmp(driver.driver, "tun") == 0 && strcmp(driver.bus_info, "tap") == 0;
}

static in_addr_t address_in(const struct sockaddr *address)
{
    return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static bool is_on_link(const struct ifaddrs *device, struct in_addr target)
{
    return device->ifa_addr != NULL && device->ifa_addr->sa_family == AF_INET &&
           ((address_in(device->ifa_addr) ^ target.s_addr) & address_in(device->ifa_netmask)) == 0;
}

const char *fence_objection(struct in_addr target)
{
    if (ntohl(target.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) {
        return NULL;
    }
    struct ifaddrs *devices;
    if (getifaddrs(&devices) != 0) {
        return "the network devices cannot be listed";
    }
    bool has_way_out = false;
    bool is_near = false;
    for (const struct ifaddrs *each = devices; each != NULL; each = each->ifa_next) {
        if ((each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP) {
            has_way_out |= !is_tap(each->ifa_name);
            is_near |= is_on_link(each, target);
        }
    }
    freeifaddrs(devices);
    if (has_way_out) {
        return "this network namespace has a device that may lead out of it";
    }
    return is_near ? NULL : "it is not on the link of a TAP device";
}
