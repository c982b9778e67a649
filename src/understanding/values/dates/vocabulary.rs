//! The words of dates in English, Spanish, German, French, Portuguese, Italian and Dutch, without their accents.

pub const MONTHS: [&str; 12] = [
    "january jan enero januar janvier janeiro gennaio januari",
    "february feb febrero februar fevrier fevereiro febbraio februari",
    "march mar marzo marz mars marco maart",
    "april apr abril avril aprile",
    "may mayo mai maio maggio mei",
    "june jun junio juni juin junho giugno",
    "july jul julio juli juillet julho luglio",
    "august aug agosto aout augustus",
    "september sep sept septiembre septembre setembro settembre",
    "october oct octubre oktober octobre outubro ottobre",
    "november nov noviembre novembre novembro",
    "december dec diciembre dezember decembre dezembro dicembre",
];

/// From Monday on.
pub const WEEKDAYS: [&str; 7] = [
    "monday mondays lunes montag lundi lunedi maandag",
    "tuesday tuesdays tue tues martes dienstag mardi martedi dinsdag terca",
    "wednesday wednesdays wed weds miercoles mittwoch mercredi mercoledi woensdag",
    "thursday thursdays thu thur thurs jueves donnerstag jeudi giovedi donderdag",
    "friday fridays fri viernes freitag vendredi venerdi vrijdag sexta",
    "saturday saturdays sabado samstag samedi sabato zaterdag",
    "sunday sundays domingo sonntag dimanche domenica zondag",
];

/// Phrases for a day, by how many days after today it is. Longer ones come first.
pub const NEAR_DAYS: [(i64, &str); 5] = [
    (-2, "day before yesterday|anteayer|vorgestern|avant hier|anteontem|eergisteren"),
    (2, "day after tomorrow|pasado manana|ubermorgen|apres demain|depois de amanha|dopodomani|overmorgen"),
    (-1, "yesterday|yesterdays|last night|ayer|anoche|gestern|ontem|ieri|gisteren"),
    (1, "tomorrow|tomorrows|tomorow|tommorow|tmrw|manana|morgen|demain|amanha|domani"),
    (0, "today|todays|tonight|this morning|this afternoon|this evening|hoy|heute|aujourdhui|hoje|oggi|vandaag"),
];
/// After one of these, "Morgen" and "mañana" are the morning.
pub const BEFORE_MORNING: &str = "guten goede am la esta heute";

/// Month, day and names.
pub const HOLIDAYS: [(i8, i8, &str); 7] = [
    (12, 24, "christmas eve|xmas eve"),
    (12, 25, "christmas day|christmas|xmas"),
    (12, 26, "boxing day"),
    (12, 31, "new years eve|new year eve"),
    (1, 1, "new years day|new years|new year"),
    (2, 14, "valentines day|valentines"),
    (10, 31, "halloween"),
];

pub const DAYS: &str = "day days dia dias tag tagen jour jours giorno giorni dag dagen";
pub const WEEKS: &str = "week weeks semana semanas woche wochen semaine semaines settimana settimane weken";
pub const FORTNIGHTS: &str = "fortnight";
pub const MONTH_UNITS: &str = "month months mes meses monat monaten mois mese mesi maand maanden";
pub const YEARS: &str = "year years ano anos jahr jahren an ans anno anni jaar";

pub const ONE: &str = "a an un una une uma um einem einer een";
pub const AGO_BEFORE: &str = "hace|vor|il y a|ha|faz";
pub const AGO_AFTER: &str = "ago|back|fa|geleden|atras";
pub const AHEAD_BEFORE: &str = "in|within|en|dentro de|dans|em|daqui a|tra|fra|over";
pub const AHEAD_AFTER: &str = "from now|from today";
pub const LAST: &str = "last|past|previous|pasado|letzten|dernier|passado|passada|scorso|afgelopen|vorige";
pub const NEXT: &str = "next|coming|proximo|proxima|nachsten|prochain|prossimo|volgende";
/// They show that a weekday has passed.
pub const PAST_TENSE: &str = "was were did since ago had happened";
