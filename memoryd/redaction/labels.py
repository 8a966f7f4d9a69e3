"""The words that label a secret. Every pattern that looks for a label is built from these.

They are parts of regular expressions, for text in lower case.
"""

# "password", "passphrase", "db_pass", "pwd", "pw" or "密码".
# Any value after one of these is a secret, however weak it looks.
PASSWORD = r"pass(?:word|wd|phrase|code|(?<=_pass))|pw(?:d|(?<![a-z]pw))|密[码碼]|口令"

# "secret_key_base", "token", "api key", "ssh-key", "access code" or "密钥".
# These are followed by a value that a machine issued.
KEY = (
    r"secret(?:[ _-]?(?:access[ _-]?)?key(?:_base)?)?|token|credential"
    r"|(?:a(?:pi|ccess|pp|uth)|private|master|license|signing|encryption|ssh)[ _-]?key"
    r"|a(?:uth|ccess)[ _-]?code"
    r"|[密金][钥鑰]|密匙|激活[码碼]|秘钥|令牌|私钥|授权码|授權碼|验证码|驗證碼"
)

# Everyday words, such as "pass", the "root" of "root / x", "key" or the "session" of "session=x".
# They count only beside a value that looks like a password or a key.
WEAK_PASSWORD = r"pass(?<![a-z]pass)|(?:root|admin)(?= ?/ )"
WEAK_KEY = r"key|cookie|session(?==)|sk(?<![a-z]sk)"

LABEL = f"{PASSWORD}|{KEY}"


def lower_case(text: str) -> str:
    """Return `text` in lower case and at the same length, so that an offset holds for both."""
    return text.replace("İ", "I").lower()  # İ is the one letter whose lower case is longer
