#include "base/user.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>

#include "base/parse.h"

int user_parse(const char *text, uint32_t *ret, struct error *error)
{
        uint64_t number;

        if (parse_unsigned(text, UINT32_MAX - 1, &number, error) < 0) {
                error_set(error, -EINVAL, "'%.64s' is not a user id", text);
                return error_remedy(error, -EINVAL, "give the number that 'id -u' prints for the user");
        }
        *ret = (uint32_t) number;
        return 0;
}

int user_resolve(const char *user, struct user_id *ret, struct error *error)
{
        uint32_t uid = 0;

        /* A number needs no account: the users of containers have none. */
        if (user_parse(user, &uid, error) < 0) {
                const struct passwd *account = getpwnam(user);
                if (!account) {
                        error_set(error, -EINVAL, "there is no user '%.64s'", user);
                        return error_remedy(error, -EINVAL,
                                            "give one name that 'getent passwd' knows, or a user id");
                }
                uid = account->pw_uid;
        }
        (void) snprintf(ret->text, sizeof(ret->text), "%" PRIu32, uid);
        return 0;
}
