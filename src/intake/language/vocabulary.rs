//! The commonest words of each language, and those of help desks.

use whatlang::Lang;

/// A language, its letters beyond ASCII, and its words. English comes first, and lists the words that it shares with
/// the others, so that they count for neither.
pub const LANGUAGES: [(Lang, &str, &str); 21] = [
    (
        Lang::Eng,
        "",
        "the a an i me my you your we our us he she it its they them their this that these those there here is am are was \
         were be been being have has had do does did don doesn didn isn wasn haven won dont doesnt didnt cant cannot wont im \
         ive can could will would should may must not no yes and or but if so as of to in on at by for from with about into \
         out up off over after before since than then when where why how what whats which who any some all more much many \
         one two twice just still again also only very too now today yesterday last next new please pls plz thanks thank \
         hello hi hey ok need want get got help know make tell see say go going use find give take keep keeps try tried \
         work works working charged charge refund invoice payment pay paid money card account password order email app \
         change cancel wrong problem error login log back time day month s t m d ll ve re u ur r n o y die van den man men \
         per pro plus son come care pin mine ten met door want dat con sin ben hat war bin till far dig ale sent do ya \
         todo data pass status service transfer bank credit minute dove era non mi fa pas car comment date hay sue",
    ),
    (
        Lang::Spa,
        "áéíóúñ",
        "el la los las un una unos de del al a en y o que qué no sí si me mi mis te tu su sus se lo le les nos yo es son \
         está están estoy fue fui ha han he hay ser con sin por para pero como cómo cuando cuándo dónde donde porque cuál \
         cuánto este esta esto eso muy más ya todavía desde hasta dos veces vez hoy ayer mes nada todo puedo puede pueden \
         quiero quisiera necesito tengo tiene hacer hola gracias favor buenos buenas días ayuda cuenta contraseña factura \
         tarjeta pago pedido cobrado cobraron cobro reembolso dinero correo cambiar cancelar funciona aplicación problema \
         suscripción llegado recibido entrar iniciar sesión hablar olvidé abre nueva nuevo",
    ),
    (
        Lang::Por,
        "áâãàçéêíóôõú",
        "o a os as um uma de do da dos das no na nos nas ao em e é ou que não sim me meu minha meus eu você vocês seu sua se \
         está estou são foi fui ser tem há com sem por para pra pelo pela mas como quando onde porque qual quanto este esta \
         esse essa isso muito mais já ainda desde até duas dois vezes vez hoje ontem mês nada tudo posso pode podem consigo \
         quero queria gostaria preciso tenho fazer olá oi obrigado obrigada favor bom boa dia ajuda conta senha fatura cartão \
         pagamento pedido encomenda cobrado cobrada cobraram cobrança reembolso dinheiro alterar mudar cancelar funciona \
         aplicativo aplicação problema assinatura chegou recebi entrar falar esqueci abre nova novo",
    ),
    (
        Lang::Fra,
        "àâçéèêëîïôùûœ",
        "le la les l un une des de du d au aux à a en et ou où que qu qui quoi ne n pas non oui je j me m moi mon ma mes tu \
         vous votre nous il elle on se s ce c cette ça est sont suis été être ai avez ont avec sans pour par sur dans mais \
         comment quand pourquoi quel quelle très plus déjà encore toujours depuis deux fois hier mois rien tout peux pouvez \
         veux voudrais souhaite besoin faire bonjour merci plaît aide compte mot passe facture carte paiement commande \
         débité facturé prélevé remboursement argent changer annuler résilier fonctionne marche problème abonnement reçu \
         connecter parler oublié arrive adresse",
    ),
    (
        Lang::Deu,
        "äöüß",
        "der die das den dem des ein eine einen einem einer und oder aber nicht kein keine nein ja ich mich mir mein meine \
         meinen meinem meiner sie ihr ihre wir uns es sich ist sind bin war wurde wird werden habe haben hat mit ohne für von \
         vom zu zum zur auf aus bei nach seit im in an am um wie was wann wo warum wenn dass diese sehr mehr schon noch immer \
         auch nur zweimal doppelt heute gestern monat nichts kann können möchte will brauche hallo danke bitte guten hilfe \
         konto passwort rechnung karte zahlung bestellung abgebucht berechnet geld zurück ändern kündigen funktioniert geht \
         problem fehler erhalten anmelden vergessen beim stürzt ab",
    ),
    (
        Lang::Ita,
        "àèéìòù",
        "il lo la i gli le l un una uno di del della dei da dal a al alla in nel nella e è o che non no sì si mi mio mia \
         miei io ci sono sei stato stata essere ho ha hanno avete con senza per su sul ma come quando dove perché quale \
         quanto questo questa molto più già ancora due volte oggi ieri mese niente tutto posso può potete riesco voglio \
         vorrei bisogno fare ciao salve buongiorno grazie favore aiuto conto fattura carta pagamento ordine addebitato \
         addebito rimborso soldi cambiare annullare disdire funziona applicazione problema abbonamento ricevuto arrivato \
         accedere parlare dimenticato indirizzo",
    ),
    (
        Lang::Nld,
        "ëïé",
        "de het een en of maar niet geen nee ja ik me mij mijn je jullie u uw we wij is zijn ben was werd wordt heb heeft \
         hebben met zonder voor van naar op aan bij uit in om te er dat dit deze die hoe wat wanneer waar waarom als heel meer \
         al nog steeds ook twee keer dubbel vandaag gisteren maand niets kan kunt kunnen wil graag nodig hallo bedankt \
         alstublieft hulp rekening wachtwoord factuur kaart betaling bestelling afgeschreven geld terug wijzigen opzeggen \
         werkt probleem abonnement ontvangen inloggen vergeten",
    ),
    (
        Lang::Pol,
        "ąćęłńóśźż",
        "i w z na do od za o po nie tak się to że jest są jestem był została zostałem mam ma mi mnie mój moja moje mojego \
         mojej ale czy jak co kiedy gdzie dlaczego dla przez bardzo już jeszcze dwa razy dwukrotnie dzisiaj wczoraj mogę chcę \
         chciałbym potrzebuję proszę dziękuję dzień dobry pomocy konto konta hasło hasła faktura fakturę karty płatność \
         zamówienie zwrot pieniędzy zmienić anulować działa aplikacja problem zalogować",
    ),
    (
        Lang::Swe,
        "åäö",
        "och i att det den en ett är var har inte ingen jag mig min mitt mina ni vi på för med till av om från men hur vad \
         när varför som kan vill behöver får fick blivit två gånger idag igår hej tack hjälp konto lösenord faktura kort \
         betalning beställning pengar tillbaka ändra fungerar appen logga in glömt fortfarande",
    ),
    (
        Lang::Dan,
        "æøå",
        "og i at det den en et er var har ikke ingen jeg mig min mit mine vi på for med til af om fra men hvordan hvad \
         hvornår hvorfor hvor som kan vil gerne brug får fik blevet to gange hej tak hjælp konto adgangskode faktura kort \
         betaling ordre penge tilbage ændre virker appen logge ind glemt stadig trukket modtaget",
    ),
    (
        Lang::Nob,
        "æøå",
        "og i å at det den en et er var har ikke ingen jeg meg min mitt mine dere vi på for med til av om fra men hvordan \
         hva når hvorfor hvor som kan vil gjerne trenger får fikk blitt ble to ganger hei takk hjelp konto passord passordet \
         faktura kort betaling bestilling penger pengene tilbake endre virker fungerer appen logge inn glemt fortsatt mottatt",
    ),
    (
        Lang::Fin,
        "äö",
        "ja on ei en ole olen oli että se tämä minä minun minua minulta minulla mutta kun jos miten miksi mikä missä voin voi \
         voinko voitteko haluan haluaisin tarvitsen kaksi kahdesti kertaa vielä hei kiitos apua tili tilini salasana salasanani \
         lasku maksu tilaus tilaukseni veloitettiin veloitettu takaisin toimi sovellus kirjautua sisään unohdin",
    ),
    (
        Lang::Ces,
        "áčďéěíňóřšťúůýž",
        "a v na do z za o se si je jsem jsou byl byla bylo není ne to že mi mě můj moje mám ale jak co kdy kde proč pro už \
         ještě dvakrát nemohu nemůžu chci chtěl bych potřebuji prosím děkuji dobrý den účet účtu heslo faktura platba \
         objednávka peníze změnit zrušit nefunguje aplikace přihlásit",
    ),
    (
        Lang::Ron,
        "ăâîșțşţ",
        "și în la de pe cu din pentru un o nu da că să se este sunt am a fost mi meu mea îmi dar cum ce când unde două ori \
         pot vreau doresc nevoie vă rog mulțumesc bună ajutor cont contul parola factura plata comanda banii înapoi \
         funcționează aplicația taxat mai",
    ),
    (
        Lang::Hun,
        "áéíóöőúüű",
        "a az egy és nem igen hogy van volt vagy de meg is már még én nekem miért hogyan mikor hol kétszer tudok szeretném \
         szeretnék kérem köszönöm segítség fiók jelszó jelszavam számla számlát fizetés rendelés működik alkalmazás",
    ),
    (
        Lang::Tur,
        "çğıöşü",
        "ve bir bu için ile ama değil yok var ben benim bana beni ne neden nasıl nerede mi mı çok daha iki kez kere istiyorum \
         lütfen merhaba teşekkürler yardım hesap hesabım şifre şifremi fatura ödeme sipariş iade ücret çalışmıyor uygulama \
         giriş unuttum",
    ),
    (
        Lang::Ind,
        "",
        "saya anda kami yang dan di ke dari untuk dengan tidak bisa ini itu ada sudah belum mau ingin tolong mohon terima \
         kasih bagaimana kenapa dua kali akun sandi tagihan pembayaran pesanan uang masuk lupa aplikasi",
    ),
    (
        Lang::Vie,
        "ăâđêôơưạảấầẩẫậắằẳẵặẹẻẽếềểễệỉịọỏốồổỗộớờởỡợụủứừửữựỳỵỷỹ",
        "tôi không của và là có bị cho này hai lần tiền tài khoản muốn giúp xin",
    ),
    (
        Lang::Rus,
        "ыэёъ",
        "и в на с не что как я меня мне мой моя мою вы это у за по но почему где когда нет два дважды раза могу хочу нужна \
         пожалуйста спасибо здравствуйте помогите деньги счет пароль заказ списали работает приложение войти",
    ),
    (
        Lang::Ukr,
        "іїєґ",
        "і в на з не що як я мене мені мій моя мою ви це у за по але чому де коли ні два двічі можу хочу будь ласка дякую \
         допоможіть гроші рахунок пароль замовлення списали працює додаток увійти",
    ),
    (
        Lang::Bul,
        "ъ",
        "и в на с не че как аз ме ми моя си се е съм бях да от това за по но защо къде кога два пъти мога искам моля \
         благодаря здравейте парите сметка парола паролата поръчка работи приложението",
    ),
];

/// ISO 639-3, which the trigram model speaks, to ISO 639-1.
pub const ISO_CODES: &str = "afr:af aka:ak amh:am ara:ar aze:az bel:be ben:bn bul:bg cat:ca ces:cs cmn:zh cym:cy dan:da \
    deu:de ell:el eng:en epo:eo est:et fin:fi fra:fr guj:gu heb:he hin:hi hrv:hr hun:hu hye:hy ind:id ita:it jav:jv jpn:ja \
    kan:kn kat:ka khm:km kor:ko lat:la lav:lv lit:lt mal:ml mar:mr mkd:mk mya:my nep:ne nld:nl nob:no ori:or pan:pa pes:fa \
    pol:pl por:pt ron:ro rus:ru sin:si slk:sk slv:sl sna:sn spa:es srp:sr swe:sv tam:ta tel:te tgl:tl tha:th tuk:tk tur:tr \
    ukr:uk urd:ur uzb:uz vie:vi yid:yi zul:zu";
