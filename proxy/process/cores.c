#include "proxy/process/cores.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>

#include "proxy/common/bytes.h"

static bool read_line(const char *directory, const char *name, char *line, int size)
{
    char path[2 * PATH_MAX];
    FILE *file;
    bool read;

    snprintf(path, sizeof path, "%s/%s", directory, name);
    file = fopen(path, "re");
    if (!file)
        return false;
    read = fgets(line, size, file) != NULL;
    fclose(file);
    return read;
}

/* "max" and -1 both mean no limit, and neither is a positive number. */
static unsigned cores_for(const char *quota_text, const char *period_text)
{
    long quota = strtol(quota_text, NULL, 10), period = strtol(period_text, NULL, 10);

    return quota > 0 && period > 0 ? (unsigned)howmany(quota, period) : UINT_MAX;
}

/* Version 2 of cgroups: the tightest limit from our own group up to the root. */
static unsigned unified_quota(void)
{
    char line[PATH_MAX], directory[PATH_MAX + 16], *slash;
    unsigned cores = UINT_MAX;

    if (!read_line("/proc/self", "cgroup", line, sizeof line) || strncmp(line, "0::", 3) != 0)
        return cores;
    snprintf(directory, sizeof directory, "/sys/fs/cgroup%.*s", (int)strcspn(line + 3, "\n"),
             line + 3);
    for (; (slash = strrchr(directory, '/')); *slash = '\0')
        if (read_line(directory, "cpu.max", line, sizeof line) && strchr(line, ' '))
            cores = MIN(cores, cores_for(line, strchr(line, ' ')));
    return cores;
}

/* Version 1, as a container sees it. */
static unsigned legacy_quota(void)
{
    char quota[32], period[32];

    if (read_line("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", quota, sizeof quota) &&
        read_line("/sys/fs/cgroup/cpu", "cpu.cfs_period_us", period, sizeof period))
        return cores_for(quota, period);
    return UINT_MAX;
}

static unsigned quota(void)
{
    unsigned unified = unified_quota(), legacy = legacy_quota();

    return MIN(unified, legacy);
}

unsigned cores_usable(void)
{
    unsigned allowed = quota();
    cpu_set_t mask;

    if (sched_getaffinity(0, sizeof mask, &mask) < 0)
        return MIN(allowed, CPU_SETSIZE); /* the mask was too small for the machine */
    return MIN(allowed, (unsigned)CPU_COUNT(&mask));
}

void cores_pin(unsigned worker, unsigned workers)
{
    cpu_set_t mask;
    int core = 0;

    if (sched_getaffinity(0, sizeof mask, &mask) < 0 || (unsigned)CPU_COUNT(&mask) != workers ||
        quota() < workers)
        return;
    while (!CPU_ISSET(core, &mask) || worker--)
        core++;
    CPU_ZERO(&mask);
    CPU_SET(core, &mask);
    sched_setaffinity(0, sizeof mask, &mask);
}
