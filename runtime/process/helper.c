#include "process/helper.h"

#include "base/file.h"

enum { MAX_CAPTURED_BYTES = 256 << 20 };

const Value *helper_printed(const Scratch *scratch, Arena *arena) {
    Buffer text = {0};
    if (scratch->descriptor > 0) file_read_end(scratch->path, 0, MAX_CAPTURED_BYTES, &text);
    const Value *value = value_bytes(arena, text.data, text.length);
    buffer_free(&text);
    return value;
}

void helper_start(Helper *helper, Command command, const Value *input) {
    Error *error = &helper->error;
    const char *program = probe_program(error);
    bool ok = program && scratch_open(&helper->input, input ? input->text : NULL, input ? input->length : 0, error) &&
              scratch_open(&helper->output, NULL, 0, error) && scratch_open(&helper->errors, NULL, 0, error);
    helper->probe = ok ? probe_open((const char *[]){program, NULL}, error) : NULL;
    command.input = helper->input.path;
    command.output = helper->output.path;
    command.errors = helper->errors.path;
    command.max_output = MAX_CAPTURED_BYTES;
    if (helper->probe) probe_start(helper->probe, &command);
}

void helper_close(Helper *helper) {
    probe_close(helper->probe);
    helper->probe = NULL;
    scratch_close(&helper->input);
    scratch_close(&helper->output);
    scratch_close(&helper->errors);
}

Captured helper_finish(Helper *helper, Arena *arena) {
    Outcome outcome = helper->probe
                          ? probe_finish(helper->probe, arena)
                          : (Outcome){.ending = ENDED_BY_ERROR, .message = arena_text(arena, helper->error.message)};
    Captured captured = {outcome, helper_printed(&helper->output, arena), helper_printed(&helper->errors, arena)};
    helper_close(helper);
    return captured;
}

Captured helper_run(Command command, const Value *input, Arena *arena) {
    Helper helper = {0};
    helper_start(&helper, command, input);
    return helper_finish(&helper, arena);
}
