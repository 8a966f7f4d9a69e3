from re import _parser

import pytest

from memoryd.redaction.labels import LABEL, lines_with_labels
from memoryd.redaction.secrets import MASK, find_secrets, mask_secrets

# The value is joined from pieces, so that no secret scanner takes this file for a leak.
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
        ("CREATE USER app IDENTIFIED BY '{}';", "Tr0ub4dor", "password"),
        ("login --password {}", "Tr0ub4dor", "password"),
        ("'password' => '{}',", "Tr0ub4dor", "password"),
        (r'"\"password\": \"{}\""', "Tr0ub4dor", "password"),
        ("SECRET_KEY_BASE={}", RANDOM.lower(), "key"),
        ("{}", "gsk_" + RANDOM, "key"),
        ("{}", f"sk-ant-{RANDOM}xXx{RANDOM}", "key"),
        ("{}", "LTAI" + RANDOM[:12], "key"),
        ("中文 {}", f"SG.{RANDOM[:22]}.{RANDOM}{RANDOM[:7]}", "key"),
        ("login --token {}", RANDOM, "token"),
        ("login --api-key {}", RANDOM, "token"),
        ("Authorization: Basic {}", RANDOM, "token"),
        ("https://hooks.slack.com/services/{}", RANDOM, "token"),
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
def test_text_that_only_mentions_secrets_is_not_masked(text):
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
        ("CACHE_KEY={}", RANDOM),
        ("https://{}@example.com/a.git", RANDOM),
        ("试试 {} 这个", RANDOM),
        ('"NextToken": "{}"', RANDOM),
    ],
)
def test_a_doubtful_value_is_masked_but_raises_no_alarm(line, value):
    assert mask_secrets(line.format(value)) == line.format(MASK)
    assert find_secrets(line.format(value)) == []


def test_a_private_key_is_masked_line_for_line():
    marker = "-----{} OPENSSH PRIVATE KEY-----\r\n"
    head = marker.format("BEGIN")
    foot = marker.format("END")
    text = f"before\r\n{head}{RANDOM * 2}\r\n{RANDOM * 2}\r\nAb3=\r\n{foot}after"
    assert mask_secrets(text) == f"before\r\n{head}" + f"{MASK}\r\n" * 3 + f"{foot}after"


DISTANT_LABELS = [
    "| host | password |\n|---|---|\n| db | {} |\n| web | - |\n",
    "| 服务 | 初始密码 | 备注 |\r\n|:-:|--|--|\r\n| a \\| b | {} | 下周换 |\r\n",
    "host | **DB Password** (prod)\n--- | ---\ndb | {}",
    "> | Passwords | host |\n> |-|-|\n> |{}|db|",
    "- | İ | 账号/口令 |\n  |-|-|\n  | | {}",
    "password:\n{}\nThe rest stays.",
    "- **Password:**\r\n  - {}\r\n- Deploy on Fridays",
    "数据库密码：\n\n```text\n{}\n```\nafter",
    "db:\n  password: |\n    {}\n  host: db1.internal",
    "Ask nobody, since the password for the wifi is:\n\n> {}",
    "## Password\n\n{}\n\n## Other",
]


@pytest.mark.parametrize("form", DISTANT_LABELS)
def test_a_password_is_known_by_its_column_or_by_the_line_above(form):
    text = form.format("Tr0ub4dor")
    assert [(text[s.start : s.end], s.kind) for s in find_secrets(text)] == [("Tr0ub4dor", "password")]
    for value in ("Tr0ub4dor", "cat", "`correct horse`"):
        assert mask_secrets(form.format(value)) == form.format(MASK)
    assert mask_secrets(form.format(MASK)) == form.format(MASK)


@pytest.mark.parametrize("label", ["API Key", "token", "client_secret", "密钥", "Credentials"])
@pytest.mark.parametrize("form", ["| a | {} |\n|-|-|\n| b | {} |", "{}:\n  {}"])
def test_a_key_is_known_by_its_column_or_by_the_line_above(form, label):
    assert len(find_secrets(form.format(label, RANDOM.lower()))) == 1
    assert mask_secrets(form.format(label, "letmein")) == form.format(label, MASK)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("| a | 密码 |\n|-|-|\n| b | {} |", "芝麻开门"),
        ("| a | password |\n|-|-|\n| b | {} |", "in the blue horse"),
        ("| a | password |\n|-|-|\n| b | {0}|{0} |", "piped"),
        ("| field | value |\n|-|-|\n| password | {} |", "letmein"),
        ("| a | password |\n|-|-|\n| b | {} |", "1Password"),
        ("if password:\n    {}", "digest2 = derive(salt)"),
        ("passphrase:\n  {}", "correct horse battery"),
        ("Passwords:\n- db: {0}\n- web, for now {0} too\n\nSee build42x", "Tr0ub4dor"),
        ("密码：\n- 生产：{}", "letmein"),
        ("- password:\n  - [P2|expire:2026-01-01] {}", "letmein"),
    ],
)
def test_a_doubtful_value_under_a_distant_label_is_masked_but_raises_no_alarm(form, value):
    assert mask_secrets(form.format(value)) == form.format(MASK)
    assert find_secrets(form.format(value)) == []


@pytest.mark.parametrize(
    "text",
    [
        "| model | Max tokens |\n|-|-|\n| a | 128,000 |\n| b | 8k |",
        "| Key | Password policy | Pass |\n|-|-|-|\n| a | strict | yes |",
        "| Password | Notes |\n|-|-|\n| ${DB_PASSWORD} | rotated |\n| none | x |\n\n| a | b |\n|-|-|\n| c | d |",
        "password:\nuser: bob",
        "- Password:\n- Deploy on Fridays",
        "password:\n\n## Next",
        "password:\n  type: string",
        "To reset a forgotten password:\n1. Open the settings\n2. Follow ADR-036",
        "## Passwords\n\nWe hash them with argon2id.",
        "I forgot my password\nagain",
    ],
)
def test_ordinary_text_under_a_word_like_password_is_not_masked(text):
    assert mask_secrets(text) == text


def test_a_slice_is_masked_by_labels_outside_the_slice():
    header = "| host | password |\n|-|-|\n"
    many_rows = "| a | - |\n" * 2000
    text = header + many_rows + "| db | letmein |\npassword: opensesame now"
    assert mask_secrets(text, text.index("| db"), text.index("mein")) == f"| db | {MASK}"
    assert mask_secrets(text, text.index("sesame")) == f"{MASK} now"


def spellings(pattern):
    """Return every text that a parsed pattern matches, if its assertions are ignored."""
    texts = [""]
    for operation, value in pattern:
        parts = [""]
        if operation.name == "LITERAL":
            parts = [chr(value)]
        elif operation.name == "IN":
            parts = [chr(code) for _, code in value]
        elif operation.name == "BRANCH":
            parts = [text for branch in value[1] for text in spellings(branch)]
        elif operation.name == "MAX_REPEAT":
            parts += spellings(value[2])
        texts = [text + part for text in texts for part in parts]
    return texts


def test_the_quick_search_for_labels_misses_none():
    labels = spellings(_parser.parse(LABEL))
    assert {"pass", "encryption-key", "驗證碼"} <= set(labels)
    for label in labels:
        assert lines_with_labels(f"first\ndb_{label}\nlast") == [(6, 10 + len(label))]


def test_a_labelled_column_holds_to_the_end_of_a_long_table():
    text = "Intro.\nhost | password\n--|--\n" + "db | none\n" * 100 + "web | Tr0ub4dor\n\nold | Tr0ub4dor2"
    assert [text[secret.start : secret.end] for secret in find_secrets(text)] == ["Tr0ub4dor"]
