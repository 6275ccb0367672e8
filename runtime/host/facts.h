/* What a result depends on besides its recipe: this machine, and the code's commit. */
#pragma once
#include "base/value.h"

/* Adds host, os, kernel, architecture, cpu, cpus, memory, governor and load. An unknown fact is null. */
void facts_add_machine(Value *facts);
/* {commit, branch, dirty} of the repository around `directory`, or NULL. Untracked files are not dirt.
   A dirty one also has `changes`, a hash of them. */
Value *facts_git(Arena *arena, const char *directory);
/* The same of a checkout of `commit`, given those of the working tree. */
Value *facts_git_at(Arena *arena, const char *directory, const Value *tree, const char *commit);

/* Marks a device as in use, for every tare on this machine, until the returned descriptor is closed. */
int device_claim(const char *identity);
bool device_is_shared(int claim, const char *identity); /* someone else claims it too */
