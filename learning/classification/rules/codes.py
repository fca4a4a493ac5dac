"""Families of standard codes, which tell the fault even when their text is translated."""

_WINDOWS_ERROR = "((win|system|last|wsa|pywintypes) error|win32 (error|exception))"


def windows(numbers: str) -> str:
    return f"{_WINDOWS_ERROR} ({numbers})"


def hresult(digits: str) -> str:
    return f"(0x)?({digits})"


def curl(numbers: str) -> str:
    return f"curl (error |exit code |error code |failed with )?({numbers})"


def sql_state(states: str) -> str:
    return f"(sql state|pg code|error code) (is )?({states})"


def mysql(numbers: str) -> str:
    return f"(operational error|interface error|sql error|hy000) ({numbers}), ^error ({numbers})"


def grpc(statuses: str) -> str:
    return f"(rpc error code|status code|status runtime exception|grpc status|^code) ({statuses})"


def browser(errors: str) -> str:
    return f"(net err|ns error) ({errors})*"


def http_status(codes: str) -> str:
    """A number is a status only beside a word that says so: "500 ms" and "line 403" are not."""
    return f"""
        (https?|http [12]|http 1 [01]|status|code|error|err|exception) (is |was |of )?({codes}),
        (respond|return|answer|repl)(s|ed|ing|ied) (with )?(an? )?({codes}), code e({codes}),
        (response|gave|says|said|came back( with)?) (an? )?({codes}),
        (failed|rejected|refused|ended|bounced) with (an? )?({codes}),
        (^|got (an? )?|received (an? )?|failed )({codes})$,
        ^({codes}) (type|message|detail|code|an?|the|this|that|your?),
        (get|post|put|patch|delete) ({codes}),
        ({codes}) (status|response|errors?|client error|server error|from),
        (mengembalikan|kode|galat) ({codes}), (код|статус|ошибк[аиуой]+|вернул) ({codes})>,
        (ステータス|コード|エラー|状态码|错误码?|返回)：? ({codes})\\b,
        \\b({codes}) (エラー|错误|が返|を返)
    """
