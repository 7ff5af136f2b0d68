/* A container's share of the CPU. Threads beyond it get the whole process paused. */
#define _GNU_SOURCE
#include "quota.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_PATH = 4096 };

/* The first or second number in a file, or 0 if there is none, as for "max". */
static long long number_in(const char *mount, const char *group, const char *name, int place) {
    char path[LONGEST_PATH];
    long long numbers[2] = {0, 0};
    if (snprintf(path, sizeof path, "%s%s/%s", mount, group, name) >= LONGEST_PATH) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    int count = fscanf(file, "%lld %lld", &numbers[0], &numbers[1]);
    fclose(file);
    return place < count ? numbers[place] : 0;
}

/* Every ancestor's quota binds too. A container may see its own group mounted as the top one. */
static int tightest(char *group, int unified, int quota) {
    const char *mount = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu";
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        long long time = number_in(mount, group, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
        if (time <= 0) continue;
        long long period = unified ? number_in(mount, group, "cpu.max", 1)
                                   : number_in(mount, group, "cpu.cfs_period_us", 0);
        if (period > 0 && (time - 1) / period < quota) quota = (time - 1) / period + 1;
    }
    return quota;
}

static int includes_cpu(char *controllers) {
    for (char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return 1;
    return 0;
}

int processor_quota(void) {
    char text[LONGEST_PATH];
    int quota = INT_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) return quota;
    /* Each line is number:controllers:path. Version 2, the unified one, names no controllers. */
    while (fgets(text, sizeof text, groups)) {
        char *rest = text;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group) continue;
        int unified = !*controllers;
        if (unified || includes_cpu(controllers)) quota = tightest(group, unified, quota);
    }
    fclose(groups);
    return quota;
}
