#include "host/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { SAMPLE_MILLISECONDS = 50, MOST_PROCESSES = 256, NAME_BYTES = 96, CLOCK_SM = 1, CLOCK_MEMORY = 2 };

/* As nvml.h has them. Every function gives 0 for success. */
typedef struct nvmlDevice_st *Card;
typedef struct {
    unsigned long long total, free, used;
} Memory;
typedef struct {
    unsigned gpu, memory;
} Utilization;
typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} GpuProcess;
enum { COMPUTE_CLIENTS, GRAPHICS_CLIENTS, MPS_CLIENTS, CLIENT_LISTS };

static struct {
    int (*init)(void);
    const char *(*describe)(int);
    int (*driver)(char *, unsigned);
    int (*count)(unsigned *);
    int (*card)(unsigned, Card *);
    int (*card_by_uuid)(const char *, Card *);
    int (*most_instances)(Card, unsigned *);
    int (*instance)(Card, unsigned, Card *);
    int (*card_of_instance)(Card, Card *);
    int (*gpu_instance_id)(Card, unsigned *);
    int (*compute_instance_id)(Card, unsigned *);
    int (*name)(Card, char *, unsigned);
    int (*uuid)(Card, char *, unsigned);
    int (*memory)(Card, Memory *);
    int (*utilization)(Card, Utilization *);
    int (*clock)(Card, int, unsigned *);
    int (*max_clock)(Card, int, unsigned *);
    int (*temperature)(Card, int, unsigned *);
    int (*power)(Card, unsigned *);
    int (*energy)(Card, unsigned long long *);
    int (*throttling)(Card, unsigned long long *);
    int (*clients[CLIENT_LISTS])(Card, unsigned *, GpuProcess *);
} nvml;
static Error load_error;

/* A driver may lack any reading. */
#define ASK(function, ...) (nvml.function && nvml.function(__VA_ARGS__) == 0)

static void load(void) {
    const struct {
        void *slot;
        const char *name, *older;
    } symbols[] = {
        {&nvml.init, "nvmlInit_v2"},
        {&nvml.describe, "nvmlErrorString"},
        {&nvml.driver, "nvmlSystemGetDriverVersion"},
        {&nvml.count, "nvmlDeviceGetCount_v2"},
        {&nvml.card, "nvmlDeviceGetHandleByIndex_v2"},
        {&nvml.card_by_uuid, "nvmlDeviceGetHandleByUUID"},
        {&nvml.most_instances, "nvmlDeviceGetMaxMigDeviceCount"},
        {&nvml.instance, "nvmlDeviceGetMigDeviceHandleByIndex"},
        {&nvml.card_of_instance, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle"},
        {&nvml.gpu_instance_id, "nvmlDeviceGetGpuInstanceId"},
        {&nvml.compute_instance_id, "nvmlDeviceGetComputeInstanceId"},
        {&nvml.name, "nvmlDeviceGetName"},
        {&nvml.uuid, "nvmlDeviceGetUUID"},
        {&nvml.memory, "nvmlDeviceGetMemoryInfo"},
        {&nvml.utilization, "nvmlDeviceGetUtilizationRates"},
        {&nvml.clock, "nvmlDeviceGetClockInfo"},
        {&nvml.max_clock, "nvmlDeviceGetMaxClockInfo"},
        {&nvml.temperature, "nvmlDeviceGetTemperature"},
        {&nvml.power, "nvmlDeviceGetPowerUsage"},
        {&nvml.energy, "nvmlDeviceGetTotalEnergyConsumption"},
        {&nvml.throttling, "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"},
        {&nvml.clients[COMPUTE_CLIENTS], "nvmlDeviceGetComputeRunningProcesses_v3",
         "nvmlDeviceGetComputeRunningProcesses_v2"},
        {&nvml.clients[GRAPHICS_CLIENTS], "nvmlDeviceGetGraphicsRunningProcesses_v3",
         "nvmlDeviceGetGraphicsRunningProcesses_v2"},
        {&nvml.clients[MPS_CLIENTS], "nvmlDeviceGetMPSComputeRunningProcesses_v3",
         "nvmlDeviceGetMPSComputeRunningProcesses_v2"},
    };
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    for (size_t i = 0; library && i < COUNT_OF(symbols); i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function && symbols[i].older) function = dlsym(library, symbols[i].older);
        memcpy(symbols[i].slot, &function, sizeof function);
    }
    if (!nvml.init) {
        fail_system(&load_error, "NVIDIA's driver is not installed: libnvidia-ml.so.1 cannot be loaded");
        return;
    }
    enum { DRIVER_NOT_LOADED = 9 };
    int code = nvml.init();
    if (code == DRIVER_NOT_LOADED) fail_system(&load_error, "NVIDIA's driver is not loaded");
    else if (code) fail_system(&load_error, "NVML cannot start: %s", nvml.describe ? nvml.describe(code) : "");
}

static bool is_loaded(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_error.exit_code) *error = load_error;
    return !load_error.exit_code;
}

/* The facts that a card and a MIG instance both have. */
static Value *describe_card(Arena *arena, Card card, unsigned index) {
    char text[NAME_BYTES];
    Memory memory;
    Value *facts = value_map(arena);
    value_put_number(facts, "index", index);
    value_put_text(facts, "uuid", ASK(uuid, card, text, sizeof text) ? text : NULL);
    value_put_text(facts, "model", ASK(name, card, text, sizeof text) ? text : NULL);
    value_put_number(facts, "memory", ASK(memory, card, &memory) ? (double)memory.total : NAN);
    return facts;
}

/* NULL for a card that MIG has not split. An instance that was destroyed leaves a hole among the indexes. */
static Value *list_instances(Arena *arena, Card card) {
    unsigned most, id;
    if (!ASK(most_instances, card, &most)) return NULL;
    Value *instances = value_list(arena);
    for (unsigned i = 0; i < most; i++) {
        Card instance;
        if (!ASK(instance, card, i, &instance)) continue;
        Value *facts = describe_card(arena, instance, i);
        value_put_number(facts, "gpu_instance", ASK(gpu_instance_id, instance, &id) ? (double)id : NAN);
        value_put_number(facts, "compute_instance", ASK(compute_instance_id, instance, &id) ? (double)id : NAN);
        value_push(instances, facts);
    }
    return value_count(instances) ? instances : NULL;
}

Value *gpus_list(Arena *arena, Error *error) {
    if (!is_loaded(error)) return NULL;
    Value *cards = value_list(arena);
    unsigned count, number;
    if (!ASK(count, &count)) return cards;
    for (unsigned i = 0; i < count; i++) {
        Card card;
        char text[NAME_BYTES];
        if (!ASK(card, i, &card)) continue;
        Value *facts = describe_card(arena, card, i);
        value_put_text(facts, "driver", ASK(driver, text, sizeof text) ? text : NULL);
        value_put_number(facts, "max_clock", ASK(max_clock, card, CLOCK_SM, &number) ? (double)number : NAN);
        value_put_number(facts, "max_memory_clock", ASK(max_clock, card, CLOCK_MEMORY, &number) ? (double)number : NAN);
        value_put_number(facts, "temperature", ASK(temperature, card, 0, &number) ? (double)number : NAN);
        value_put(facts, "instances", list_instances(arena, card));
        value_push(cards, facts);
    }
    return cards;
}

typedef struct {
    Card card;                          /* or a MIG instance, which has its own memory and processes */
    Card whole;                         /* the card itself, which has the clock */
    double others_memory, first_energy; /* at the start */
} Watched;

struct GpuWatch {
    Arena *arena;
    Watched *cards;
    size_t count;
    pthread_t thread;
    int stop;
    double start, last, peak_memory, busy_seconds, clock_sum, joules; /* NaN where a card does not say */
    unsigned long long throttling;
    unsigned strangers[MOST_PROCESSES];
    size_t stranger_count;
};

/* 1 for a descendant of tare, 0 for any other process, and -1 for one that cannot be seen from here. */
static int kinship(unsigned pid) {
    for (long at = pid; at != getpid();) {
        char path[40];
        snprintf(path, sizeof path, "/proc/%ld/stat", at);
        Buffer status = {0};
        const char *name_end =
            file_read(path, 4096, &status, &(Error){0}) && status.length ? strrchr(status.data, ')') : NULL;
        at = name_end && strlen(name_end) > 4 ? strtol(name_end + 4, NULL, 10) : -1;
        buffer_free(&status);
        if (at <= 0) return (int)at;
    }
    return 1;
}

static bool has_process(const GpuProcess *processes, size_t count, unsigned pid) {
    for (size_t i = 0; i < count; i++)
        if (processes[i].pid == pid) return true;
    return false;
}

/* A process that both computes and draws is in two of the driver's lists, but is given once. Gives their number. */
static size_t list_processes(Card card, GpuProcess processes[CLIENT_LISTS * MOST_PROCESSES]) {
    size_t count = 0;
    for (size_t list = 0; list < CLIENT_LISTS; list++) {
        GpuProcess listed[MOST_PROCESSES];
        unsigned listed_count = MOST_PROCESSES;
        if (!ASK(clients[list], card, &listed_count, listed)) continue;
        for (unsigned i = 0; i < listed_count; i++)
            if (!has_process(processes, count, listed[i].pid)) processes[count++] = listed[i];
    }
    return count;
}

/* In a container the driver's ids are the host's, so there only those from before the trial are known for strangers.
   Gives the bytes that tare's own processes hold. */
static double note_processes(GpuWatch *watch, Card card, bool is_first) {
    GpuProcess processes[CLIENT_LISTS * MOST_PROCESSES];
    size_t count = list_processes(card, processes);
    double own_memory = 0;
    for (const GpuProcess *process = processes; process < processes + count; process++) {
        size_t seen = 0;
        while (seen < watch->stranger_count && watch->strangers[seen] != process->pid) seen++;
        int kin = seen < watch->stranger_count ? 0 : kinship(process->pid);
        if (kin > 0 && process->memory != ~0ULL) own_memory += (double)process->memory;
        if (seen == watch->stranger_count && seen < MOST_PROCESSES && (!kin || (kin < 0 && is_first)))
            watch->strangers[watch->stranger_count++] = process->pid;
    }
    return own_memory;
}

static double used_memory(Card card) {
    Memory memory;
    return ASK(memory, card, &memory) ? (double)memory.used : NAN;
}

static double joules_so_far(Card card) {
    unsigned long long millijoules;
    return ASK(energy, card, &millijoules) ? (double)millijoules / 1e3 : NAN;
}

static void take_sample(GpuWatch *watch) {
    double now = clock_seconds(), seconds = now - watch->last, memory = 0;
    watch->last = now;
    for (const Watched *own = watch->cards; own < watch->cards + watch->count; own++) {
        Utilization use;
        unsigned number;
        unsigned long long causes;
        memory += used_memory(own->card) - own->others_memory;
        watch->busy_seconds += ASK(utilization, own->card, &use) ? seconds * use.gpu / 100 : NAN;
        watch->clock_sum += ASK(clock, own->whole, CLOCK_SM, &number) ? seconds * number : NAN;
        if (isnan(own->first_energy)) watch->joules += ASK(power, own->card, &number) ? seconds * number / 1e3 : NAN;
        if (ASK(throttling, own->whole, &causes)) watch->throttling |= causes;
        note_processes(watch, own->card, false);
    }
    watch->peak_memory = isnan(memory) ? watch->peak_memory : fmax(watch->peak_memory, fmax(memory, 0));
}

static void *keep_watch(void *thing) {
    GpuWatch *watch = thing;
    while (poll(&(struct pollfd){watch->stop, POLLIN, 0}, 1, SAMPLE_MILLISECONDS) <= 0) take_sample(watch);
    return NULL;
}

/* `name` is the index of a card, or the UUID of a MIG instance. */
static bool find_watched(const Value *name, Watched *own, Error *error) {
    if (name->kind == VALUE_TEXT) {
        if (ASK(card_by_uuid, name->text, &own->card) && ASK(card_of_instance, own->card, &own->whole)) return true;
        return fail_system(error, "the MIG instance %s no longer answers", name->text);
    }
    if (!ASK(card, (unsigned)name->number, &own->card))
        return fail_system(error, "the GPU %.0f no longer answers", name->number);
    own->whole = own->card;
    return true;
}

GpuWatch *gpu_watch_start(const Value *names, Error *error) {
    if (!is_loaded(error)) return NULL;
    Arena *arena = arena_new();
    GpuWatch *watch = arena_allocate(arena, sizeof *watch);
    *watch = (GpuWatch){.arena = arena, .stop = eventfd(0, EFD_CLOEXEC), .peak_memory = NAN};
    bool ok = true;
    for (size_t i = 0; ok && i < value_count(names); i++) {
        Watched *own = ARENA_APPEND(arena, watch->cards, watch->count);
        ok = find_watched(value_at(names, i), own, error);
        own->others_memory = ok ? used_memory(own->card) - note_processes(watch, own->card, true) : 0;
        own->first_energy = ok ? joules_so_far(own->card) : 0;
        if (own->card != own->whole) watch->joules = NAN; /* A card's energy is that of all its instances. */
    }
    watch->start = watch->last = clock_seconds();
    if (ok && watch->stop >= 0 && pthread_create(&watch->thread, NULL, keep_watch, watch) == 0) return watch;
    if (ok) fail_system(error, "cannot start a thread to watch the GPU");
    if (watch->stop >= 0) close(watch->stop);
    arena_free(arena);
    return NULL;
}

Value *gpu_watch_finish(GpuWatch *watch, Arena *arena) {
    static const struct {
        unsigned long long bits;
        const char *name;
    } causes[] = {{0x84, "its power limit"}, {0x60, "heat"}, {0x08, "a hardware slowdown"}};
    eventfd_write(watch->stop, 1);
    pthread_join(watch->thread, NULL);
    close(watch->stop);
    take_sample(watch);
    for (const Watched *own = watch->cards; own < watch->cards + watch->count; own++) {
        if (isnan(own->first_energy)) continue;
        /* A card always draws some power, so a counter that has not moved has given no reading. */
        double joules = joules_so_far(own->card) - own->first_energy;
        watch->joules += joules > 0 ? joules : NAN;
    }
    double card_seconds = (watch->last - watch->start) * (double)watch->count;
    Value *seen = value_map(arena), *throttled = value_list(arena), *strangers = value_list(arena);
    value_put_number(seen, "seconds", watch->last - watch->start);
    value_put_number(seen, "memory", watch->peak_memory);
    value_put_number(seen, "utilization", 100 * watch->busy_seconds / card_seconds);
    value_put_number(seen, "energy", watch->joules);
    value_put_number(seen, "clock", watch->clock_sum / card_seconds);
    for (size_t i = 0; i < COUNT_OF(causes); i++)
        if (watch->throttling & causes[i].bits) value_push_text(throttled, causes[i].name);
    for (size_t i = 0; i < watch->stranger_count; i++) value_push(strangers, value_number(arena, watch->strangers[i]));
    value_put(seen, "throttled", throttled);
    value_put(seen, "strangers", strangers);
    arena_free(watch->arena);
    return seen;
}
