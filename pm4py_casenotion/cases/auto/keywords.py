"""Words in activity labels that suggest the start or the end of a case.

A strong keyword, such as "logout", seldom occurs inside a case; a weak one, such as "save",
often does. The boundary network checks either kind against the log before it relies on it.
The lists cover English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pm4py_casenotion.core.arrays import IntArray

WEAK_START, STRONG_START, WEAK_END, STRONG_END = 1, 2, 4, 8
# Longer labels are free text, in which any word may occur.
_MAX_WORD_COUNT = 10
_KEYWORDS = {
    STRONG_START: """
        log_?(in|on) logged_(in|on) sign_?(in|on) signed_in
        (session|task|trial|game|level)_start(ed)? start_(session|task|trial|game|level)
        new_(session|task|game|case|ticket|order|request) launch(ed)? welcome app_open(ed)? landing
        connect(ed)? session_opened hello greet(ing)? anmeld(en|ung) angemeldet einloggen willkommen
        connexion se_connecter bienvenue bonjour iniciar_(sesion|sessao) inicio_de_(sesion|sessao)
        bienvenid[oa] accedi benvenuto bem_vindo inloggen aanmelden ingelogd welkom
    """,
    WEAK_START: """
        start(ed|ing|s)? begin(s|ning)? open(ed|ing)? new create[ds]? init(iali[sz]e[ds]?|iated?)?
        load(ed)? home(page)? index dashboard register(ed)? registration received? arriv(al|ed?)
        enter(ed)? intro instructions? reset setup assign(ed)? starten gestartet startseite
        beginn(en)? offnen geoffnet neue?[rs]? anlegen angelegt erstell(en|t) erfass(en|t) eingang
        debut demarrer commencer ouvrir ouverture nouve(au|lle) creer creation accueil inici(o|ar)
        empezar comenzar abrir nuev[oa] crear inizio inizia avvi[oa] apri apertura nuov[oa] crea
        comecar nov[oa] criar openen geopend nieuwe? aanmaken ontvangen
    """,
    STRONG_END: """
        log_?(out|off) logged_(out|off) sign_?(out|off) signed_out submits? finish(ed)?
        (session|task|trial|game|level)_(end(ed)?|over|closed?|completed?)
        end_(session|task|trial|game|level) quit exit(ed)? disconnect(ed|ing)? (good)?bye thank_?you
        thanks purchased? confirmation place_order order_(placed|completed?) archived? shutdown
        terminated? (add|submit|create|book|play|start)_(another|again) abmeld(en|ung) abgemeldet
        ausloggen absenden abschicken abgeben einreichen beenden beendet abschliessen abschlie.en
        abgeschlossen abschluss fertig danke deconnexion deconnecter soumettre termin(er|e|ar|a)
        quitter merci cerrar_sesion finalizar salir gracias disconnetti esci grazie sair encerrar
        concluir obrigad[oa] uitloggen afmelden uitgelogd indienen afronden afgerond bedankt
    """,
    WEAK_END: """
        end(ed|s)? clos(e|ed|ing) complet(e|ed|ion) done stop(ped)? saved? submitted submission send
        sent next ok confirm(ed)? pay(ment)? paid checkout resolved? solved cancel(l?ed)? abort(ed)?
        reject(ed)? declined? success(ful)? commit(ted)? publish(ed)? deliver(ed|y) release[d]?
        discharged? leave timeout results? final ende schliessen schlie.en geschlossen erledigt
        speichern senden weiter bestatigen bezahl(en|t) zahlung abbrechen fin fermer fermeture
        clotur(er|e) enregistrer envoyer suivant valider confirmer payer paiement annuler cerrar
        guardar enviar siguiente confirmar pagar pago cancelar fine chiudi chiusura salva invia
        avanti conferma pagamento annulla fim fechar salvar proximo einde sluiten gesloten opslaan
        verzenden versturen volgende bevestigen betalen annuleren
    """,
}


def classify_labels(labels: pd.Index) -> IntArray:
    """Return the bitwise or of the keyword classes that each of ``labels`` contains.

    >>> classify_labels(pd.Index(["userLogin", "Déconnexion", "blogindex"])).tolist()
    [2, 8, 0]
    """
    text = pc.utf8_normalize(pa.array(labels, pa.large_string()), "NFKD")
    text = pc.replace_substring_regex(text, r"\pM", "")
    text = pc.utf8_lower(pc.replace_substring_regex(text, r"(\p{Ll})(\p{Lu})", r"\1_\2"))
    text = pc.replace_substring_regex(text, r"\PL+", "_")
    classes = np.zeros(len(labels), dtype=np.int64)
    for keyword_class, keywords in _KEYWORDS.items():
        pattern = f"(^|_)({'|'.join(keywords.split())})(_|$)"
        classes |= keyword_class * np.asarray(pc.match_substring_regex(text, pattern))
    return classes * (np.asarray(pc.count_substring(text, "_")) < _MAX_WORD_COUNT)
