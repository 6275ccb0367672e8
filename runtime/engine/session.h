/* A device in use: its Lua state, its probes and its folder of logs. It belongs to the device's thread. */
#pragma once
#include "engine/probe_group.h"
#include "engine/progress.h"

typedef struct {
    const char *name, *identity;
    const HardwareEntry *entry;
    const Value *found; /* as its kind described it */
    size_t most_jobs;   /* of a batch, if it is a cluster; otherwise 0 */
} Device;

typedef enum { PROBES_FOR_TRIALS, PROBES_FOR_HOOKS } ProbeRole;

/* A probe runs one command at a time. Each is started when it is first needed. */
typedef struct {
    ProbeRole role;
    ProbeGroup on_device; /* only a remote device has these */
    Probe *on_host;
} Probes;

/* Set the first three members, and zero the rest. */
typedef struct {
    Recorder *recorder;
    ProgressMeter *meter;
    const Device *device;
    Arena *arena;
    Interpreter *interpreter;
    const char *log_directory;
    int last_file_number, spare_file_number;
    int claim;
    Probes probes;        /* for trials */
    Probes **duet_probes; /* for the sides of a duet after the first */
    size_t duet_probe_count;
    const Value *counters; /* kept by session_counters */
    const char *loss;      /* why the device is gone, once it is */

    /* What its kind said when it had prepared the device. */
    bool has_probe;           /* without one, the kind's `run` runs the commands */
    bool has_trial_hooks;     /* `before_trial` or `after_trial` */
    const Value *instruments; /* a list of names */
    const Value *env;
    const char *remote_directory; /* NULL if the device sees this machine's files */
    size_t slice_size;            /* the workers that run each command together; 1 on most devices */

    /* These three are for a remote device. */
    const char *remote_prefix; /* of the names of tare's own files there */
    const Value *resources;    /* their paths there */
    Value *placed_files;       /* for each of the `files` there, the host's path that it came from */
} DeviceSession;

Value *device_context(Arena *arena, const RunConfig *config, const Device *device); /* its kind's `ctx` */

bool session_open(DeviceSession *session, Error *error); /* close it even if this fails */
void session_close(DeviceSession *session);
void session_diagnose(DeviceSession *session); /* after a failure: sets `loss` if the kind says the device is gone */
void session_warn_if_shared(const DeviceSession *session); /* with another run */
/* What the device's counters read of a program that does nothing, which shows the ones that it has. */
const Value *session_counters(DeviceSession *session);

/* Calls a function of the device's kind. `argument` may be NULL. Gives NULL on failure. */
const Value *session_call(DeviceSession *session, const char *function, const Value *argument, Arena *arena,
                          Error *error);
/* These copy between the host and a remote device. A push goes to each worker of a slice, and a pull is from the first
   unless it names one. */
bool session_push(DeviceSession *session, const char *from, const char *to, Arena *arena, Error *error);
bool session_pull(DeviceSession *session, const char *from, const char *to, Arena *arena, Error *error);
bool session_pull_from_worker(DeviceSession *session, size_t worker, const char *from, const char *to, Arena *arena,
                              Error *error);

/* A number that names an attempt's log and output folder. Making and removing files costs more than a short trial, so
   an attempt whose files have stayed empty gives its number back, and the next one uses them again. */
int session_take_file_number(DeviceSession *session);
void session_give_file_number_back(DeviceSession *session, int number);
const char *session_file_stem(const DeviceSession *session, int number, Arena *arena);
const char *session_new_remote_path(DeviceSession *session, Arena *arena);

/* The probe for that place, which is started if need be. NULL on failure. On a slice, those of all the workers are
   started, and the first is given. */
Probe *session_device_probe(DeviceSession *session, Probes *probes, Arena *arena, Error *error);
Probe *session_host_probe(DeviceSession *session, Probes *probes, Arena *arena, Error *error);
Probes *session_trial_probes(DeviceSession *session, size_t side); /* from 0; only a duet has more than one */
void probes_close(Probes *probes);

/* A scheduler that ends a job signals all its processes, so a command may die of it, or stop early and exit 0, before
   tare hears of it. In a cluster's job this waits a moment to hear, and longer after a failure. */
bool session_job_is_ending(const DeviceSession *session, Status status);
