use super::judge;
use crate::intake::language;

#[test]
fn one_sentence_is_enough() {
    for (code, texts) in [
        (
            "en",
            "I was charged twice for invoice INV-1001 last month, can you check?|cant log in|my café résumé is gone",
        ),
        ("en", "how do you say hasta la vista in english|my name is 王小明 and I cannot log in"),
        ("pt", "Fui cobrado duas vezes|Quero encerrar o contrato|nao consigo entrar na minha conta"),
        ("es", "Me cobraron dos veces|No me llega el correo"),
        ("fr", "J'ai été débité deux fois|mot de passe oublié"),
        ("de", "Mir wurde zweimal abgebucht|Passwort vergessen"),
        ("it", "Non riesco ad accedere"),
        ("nl", "Ik kan niet inloggen"),
        ("pl", "Nie mogę się zalogować"),
        ("sv", "Jag kan inte logga in"),
        ("ru", "С меня дважды списали деньги"),
        ("uk", "Я не можу увійти"),
        ("el", "Χρεώθηκα δύο φορές"),
        ("ar", "تم خصم المبلغ مرتين"),
        ("ja", "二重に請求されました"),
        ("zh", "我被扣了两次款 INV-1001"),
        ("ko", "두 번 결제되었어요"),
    ] {
        judge(language, Some(code), texts);
    }
}

#[test]
fn too_little_has_no_language() {
    judge(
        language,
        None,
        "ok|ok thanks|INV-1001|ana.de.la.cruz@example.com|https://example.com/de/la|49.00|👍|José García|",
    );
}
