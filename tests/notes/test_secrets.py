import pytest

from memoryd.notes.secrets import MASK, find_secrets, mask_secrets

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zt2LmX9vB4" + "nR8cK1wYe5Hd" + "3JfU6gPa0sTo"


@pytest.mark.parametrize(
    ("line", "value", "kind"),
    [
        ("export OPENAI_API_KEY={}", "sk-proj-" + RANDOM, "key"),
        ("用的是{}，别外传", "ghp_" + RANDOM, "key"),
        ("id {}.", "AKIA" + RANDOM[:16].upper(), "key"),
        ('"app_secret": "{}",', RANDOM, "key"),
        ("- **API Key**: `{}`", RANDOM.lower(), "key"),
        ("https://example.com/hook?access_token={}&x=1", RANDOM, "token"),
        ("curl -H 'Authorization: Bearer {}'", RANDOM, "token"),
        ("postgres://app:{}@db.internal/main", "s3cr@t!x", "URL password"),
        ("İİ The wifi password is {}.", "hunter2!", "password"),
        ("DB_PASSWORD={}", "Tr0ub4dor", "password"),
        ('password = "{}"', "correcthorse", "password"),
        ("数据库密码：{}，下周换", "Abc@2026", "password"),
        ("密码改为 {}", "884213", "password"),
        ("服务器密码{}", "root#991", "password"),
        ("DB_PASS={}", "Tr0ub4dor", "password"),
        ("mysql -h db -uroot -p{} shop", "Tr0ub4dor", "password"),
        ("sshpass -p '{}' ssh box", "Tr0ub4dor", "password"),
        ("curl -s -u admin:{} localhost", "Tr0ub4dor", "password"),
        ("<password>{}</password>", "Tr0ub4dor", "password"),
        ("login --password {}", "Tr0ub4dor", "password"),
        ("'password' => '{}',", "Tr0ub4dor", "password"),
        (r'"\"password\": \"{}\""', "Tr0ub4dor", "password"),
        ("SECRET_KEY_BASE={}", RANDOM.lower(), "key"),
        ("{}", "gsk_" + RANDOM, "key"),
        ("{}", f"sk-ant-{RANDOM}xXx{RANDOM}", "key"),
        ("bot 123456789:{}", "AA" + RANDOM[:33], "token"),
        ("https://open.feishu.cn/open-apis/bot/v2/hook/{}", RANDOM.lower(), "token"),
    ],
)
def test_a_secret_is_found_and_only_its_value_is_masked(line, value, kind):
    text = line.format(value)
    assert [(text[s.start : s.end], s.kind) for s in find_secrets(text)] == [(value, kind)]
    assert mask_secrets(text) == line.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "The password is stored in the vault.",
        "password: required",
        "password = os.environ['DB_PASSWORD']",
        "password = settings.db2.password",
        "api_key: YOUR_API_KEY_GOES_HERE_1",
        "api_key=${OPENAI_API_KEY}",
        "token: 128000",
        "MAX_TOKENS=4096",
        "Password: see the vault. Passphrase: [redacted]",
        "The password reset of ADR-036 is in src/auth2.py; pass 2026-06-01; 密码 argon2id",
        "primary key: user_id_and_created_at_2026, session 2026-06-01-standup-notes",
        "DescribeDBClusterSnapshotAttributesV2 in docs/adr/ADR-036-Use-S3-For-Logs.md",
        f"https://docs.example.com/d/{RANDOM}/edit",
        r"usage: login <password>\t\tAsked for if absent",
        "DB_PASSWORD=$DB_PASSWORD",
        "max_token = computeTokenBudgetForModel",
        "sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxx",
        "see task-queue-retry-policy-for-2026-06",
        "AKIAIOSFODNN7EXAMPLE",
        "postgres://user:password@localhost/db",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "密码是用 bcrypt 存的，密码：2026-06-01 已轮换",
        "A key starts with -----BEGIN RSA PRIVATE KEY----- and goes on.",
    ],
)
def test_talk_of_secrets_is_left_alone(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("| 密码 | {} |", "Tr0ub4dor"),
        ("The password for the prod db is {}.", "Tr0ub4dor"),
        ("密码（生产）：{}", "Tr0ub4dor"),
        ("账号密码：admin / {}", "Tr0ub4dor"),
        ("Log in as root / {} there", "Xk29!pqz77"),
        ("pw: {}", "$ecre7&x(9"),
        ("password: {}", "letmein"),
        ("- **Password:** {}, for now", "cat"),
        ("(`export DB_PASS={}`)", "admin"),
        ("API_KEY='{}'", "correct horse"),
        ("密码：{}。", "root"),
        ("mysql -u root -p{} shop", "horse"),
        ("password: {}", "John.Doe99"),
        ("POSTGRES_PASSWORD={}", "correcthorse"),
        ("pw '{}'", "correct horse 9"),
        ("MAPS_KEY={}", RANDOM.lower()),
        ("https://{}@example.com/a.git", RANDOM),
        ("试试 {} 这个", RANDOM),
        ('"NextToken": "{}"', RANDOM),
    ],
)
def test_a_doubtful_value_is_masked_but_raises_no_alarm(line, value):
    assert mask_secrets(line.format(value)) == line.format(MASK)
    assert find_secrets(line.format(value)) == []


def test_a_private_key_is_masked_line_for_line():
    head, foot = (f"-----{word} OPENSSH PRIVATE KEY-----\r\n" for word in ("BEGIN", "END"))
    text = f"before\r\n{head}{RANDOM * 2}\r\n{RANDOM * 2}\r\nAb3=\r\n{foot}after"
    assert mask_secrets(text) == f"before\r\n{head}" + f"{MASK}\r\n" * 3 + f"{foot}after"
