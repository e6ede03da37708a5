#include "history/formats.h"

#include <fnmatch.h>
#include <string.h>

#define LMDB_MAGIC "\xde\xc0\xef\xbe"

const struct format formats[] = {
    {"SQLite", .suffixes = {"-wal", "-shm", "-journal"}, .scratch = "-shm",
     .magic = "SQLite format 3"},
    {"DuckDB", .suffixes = {".wal"}, .magic = "DUCK", .magic_offset = 8},
    {"LMDB", .suffixes = {"-lock"}, .scratch = "-lock", .magic = LMDB_MAGIC, .magic_offset = 16},
    {"LMDB", "data.mdb", .members = "@(data|lock).mdb", .scratch = "lock.mdb"},
    {"LevelDB or RocksDB", "CURRENT",
     .members = "@(CURRENT|IDENTITY|LOCK|LOG?(.old*)|@(MANIFEST|OPTIONS)-+([0-9])|"
                "+([0-9]).@(log|ldb|sst|blob))",
     .scratch = "LO[CG]*", .magic = "MANIFEST-", .varies = true},
    {"PostgreSQL", "PG_VERSION",
     .members = "@(PG_VERSION|postmaster.*|@(base|global|pg_+([a-z_]))?(/*))",
     .scratch = "postmaster.*", .varies = true},
    {"MySQL", "ibdata1", .members = "!(*.cnf|*.err|*.pem)", .scratch = "@(*.pid|ibtmp1)",
     .varies = true},
    {"Redis", "appendonly.aof.manifest", .members = "appendonly.aof.*", .varies = true},
};
const size_t format_count = COUNT(formats);

int format_stem(const struct format *format, const char *name)
{
    if (format->marker)
        return strcmp(name, format->marker) == 0 ? 0 : -1;
    for (const char *const *suffix = format->suffixes; *suffix; suffix++) {
        const char *last = strrchr(name, **suffix);
        if (last && last > name && strcmp(last, *suffix) == 0)
            return (int)(last - name);
    }
    return -1;
}

bool format_has(const struct format *format, const char *rest)
{
    if (format->marker)
        return *rest && fnmatch(format->members, rest, FNM_EXTMATCH) == 0;
    for (const char *const *suffix = format->suffixes; *suffix; suffix++)
        if (strcmp(rest, *suffix) == 0)
            return true;
    return !*rest;
}

bool format_is_scratch(const struct format *format, const char *rest)
{
    return format->scratch && fnmatch(format->scratch, rest, FNM_EXTMATCH) == 0;
}
